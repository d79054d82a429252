package main

func Example() {
	main()
	// Output:
	// cluster: started train as work-1
	// first process: the run was suspended
	// cluster: started deploy as work-2
	// second process: SUCCESS with 1 attempt of train
}
