package browsertest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/render"
)

const (
	browserStartTimeout = time.Minute
	pageTimeout         = 2 * time.Minute
)

// startBrowser starts a browser that runs until the test ends, and returns its context.
func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		path, err = exec.LookPath("google-chrome")
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed")
	}
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(browserStartTimeout),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
	)
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

// A pageDriver controls one browser tab with real mouse and keyboard events.
type pageDriver struct {
	t   *testing.T
	ctx context.Context
}

// openPage serves the page of subject and loads it in a new tab. The test fails if
// the page throws an exception, violates its Content-Security-Policy or sends a request.
func openPage(browser context.Context, t *testing.T, subject render.Subject) pageDriver {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, render.HTML(w, subject))
	}))
	t.Cleanup(server.Close)
	ctx, cancel := chromedp.NewContext(browser)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, pageTimeout)
	t.Cleanup(cancel)

	var mu sync.Mutex // guards events
	var events []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			events = append(events, fmt.Sprintf("exception: %+v", event.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			events = append(events, "log: "+event.Entry.Text)
		case *network.EventRequestWillBeSent:
			events = append(events, "request: "+event.Request.URL)
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, []string{"request: " + server.URL + "/"}, events)
	})
	page := pageDriver{t: t, ctx: ctx}
	page.runActions(chromedp.EmulateViewport(1400, 800), chromedp.Navigate(server.URL))
	return page
}

// runActions runs actions and waits until the page has rendered their effects.
func (p pageDriver) runActions(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
	p.evaluateScript[bool](`new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))`)
}

// evaluateScript formats a script with fmt.Sprintf, evaluates it in the page, and
// returns its result. If that is a promise, it awaits it.
func (p pageDriver) evaluateScript[T any](format string, args ...any) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
	return result
}

// getTexts returns the text content of each element that matches selector.
func (p pageDriver) getTexts(selector string) []string {
	p.t.Helper()
	return p.evaluateScript[[]string](`[...document.querySelectorAll(%q)].map(element => element.textContent)`, selector)
}

// getSectionKeys returns the task keys in the section of the panel that has title.
func (p pageDriver) getSectionKeys(title string) []string {
	p.t.Helper()
	return p.getTexts(fmt.Sprintf(`[data-section=%q] .key`, title))
}

// An elementBox is the bounding box of an element, in viewport coordinates.
type elementBox struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
	// IsVisible reports that its center is in the viewport and not covered by another element.
	IsVisible bool `json:"isVisible"`
}

func (b elementBox) getCenter() (x, y float64) { return b.X + b.Width/2, b.Y + b.Height/2 }

// findBox returns the box of the first element that matches selector and contains text.
func (p pageDriver) findBox(selector, text string) elementBox {
	p.t.Helper()
	return p.evaluateScript[elementBox](`{
		const element = [...document.querySelectorAll(%q)].find(candidate => candidate.textContent.includes(%q));
		const box = element.getBoundingClientRect();
		const topmost = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
		({...box.toJSON(), isVisible: element.contains(topmost)})
	}`, selector, text)
}

// requireLegible requires that a task is visible, at a scale of at least 60%.
func (p pageDriver) requireLegible(selector, key string) {
	p.t.Helper()
	require.True(p.t, p.findBox(selector, key).IsVisible, key)
	require.GreaterOrEqual(p.t, p.evaluateScript[float64](`document.getElementById("diagram").getCTM().a`), 0.6)
}

func (p pageDriver) clickElement(selector, text string) {
	p.t.Helper()
	box := p.findBox(selector, text)
	require.True(p.t, box.IsVisible, "element %s with text %q is not visible", selector, text)
	p.runActions(chromedp.MouseClickXY(box.getCenter()))
}

// searchTasks focuses the search input with the slash key, and types query.
func (p pageDriver) searchTasks(query string) {
	p.t.Helper()
	// chromedp.KeyEvent would insert the slash, although the page calls preventDefault.
	slash := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"}
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, slash)
	require.NoError(p.t, err)
	p.runActions(chromedp.KeyEvent(query))
}

func (p pageDriver) dragMouse(x, y, deltaX, deltaY float64) {
	p.t.Helper()
	endX := x + deltaX
	endY := y + deltaY
	p.runActions(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, endX, endY, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, endX, endY, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
}

func (p pageDriver) scrollWheel(x, y, deltaY float64) {
	p.t.Helper()
	p.runActions(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, func(params *input.DispatchMouseEventParams) {
		params.DeltaX = 1 // chromedp omits a zero value, and Chromium rejects an event without DeltaX
		params.DeltaY = deltaY
	}))
}
