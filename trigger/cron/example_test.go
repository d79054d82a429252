package cron_test

import (
	"fmt"
	"log"
	"time"

	"github.com/dagrun/dagrun/trigger/cron"
)

func Example() {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		log.Fatal(err)
	}
	nightly, err := cron.Parse("0 30 2 * * ?", berlin)
	if err != nil {
		log.Fatal(err)
	}
	firing := time.Date(2027, time.March, 27, 0, 0, 0, 0, berlin)
	for range 3 {
		firing, _ = nightly.Next(firing)
		fmt.Println(firing)
	}
	// Output:
	// 2027-03-27 02:30:00 +0100 CET
	// 2027-03-28 03:00:00 +0200 CEST
	// 2027-03-29 02:30:00 +0200 CEST
}

func ExampleParse_invalidField() {
	_, err := cron.Parse("0 0 25 * * ?", nil)
	fmt.Println(err)
	// Output: hour: a value must be a number from 0 to 23, not "25"
}
