// Package browsertest tests the HTML page of dag/render in headless Chromium. It has
// no API. It is in this module so that the root module does not depend on a browser
// driver.
//
// The tests require chromium or google-chrome on PATH. If neither is found they are
// skipped, unless the environment variable CI is set.
package browsertest
