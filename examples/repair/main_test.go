package main

func Example() {
	main()
	// Output:
	// the run failed: load failed: no such table
	// again: [{load FAILED} {report FAILED}] kept: [extract alert] stale: [alert]
	// repair 0 evaluated 4 tasks: FAILED
	// repair 1 evaluated 2 tasks: SUCCESS
}
