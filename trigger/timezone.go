package trigger

import (
	"regexp"
	"strconv"
	"time"
)

// javaZoneAliases maps short Java time zone IDs, which the Jobs API accepts, to IANA
// names. The other short IDs are rejected because they mislead: Java's BST, for
// example, is Asia/Dhaka.
var javaZoneAliases = map[string]string{
	"PST": "America/Los_Angeles",
	"CST": "America/Chicago",
	"IST": "Asia/Kolkata",
	"JST": "Asia/Tokyo",
	"AET": "Australia/Sydney",
}

// javaOffsetPattern matches an ID such as GMT+05:30. Its groups are the sign, the
// hours and the optional minutes.
var javaOffsetPattern = regexp.MustCompile(`^GMT([-+])([01]?\d)(?::?([0-5]\d))?$`)

// loadTimeZone returns the location for a timezone_id, and reports whether id is valid.
func loadTimeZone(id string) (*time.Location, bool) {
	if groups := javaOffsetPattern.FindStringSubmatch(id); groups != nil {
		sign := groups[1]
		hours, _ := strconv.Atoi(sign + groups[2])
		minutes, _ := strconv.Atoi(sign + "0" + groups[3])
		return time.FixedZone(id, 3600*hours+60*minutes), true
	}
	if name, ok := javaZoneAliases[id]; ok {
		id = name
	}
	location, err := time.LoadLocation(id)
	// "Local" could be a different zone on each replica.
	return location, err == nil && id != "Local"
}
