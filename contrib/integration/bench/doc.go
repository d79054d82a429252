// Package bench compares dagrun with other libraries and with handwritten baselines. It contains only benchmarks.
//
// The name of a sub-benchmark that has several implementations ends in "impl=NAME". To show them side by side, pass
// the output to "benchstat -col /impl".
package bench
