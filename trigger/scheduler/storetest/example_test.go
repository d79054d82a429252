package storetest_test

import (
	"testing"

	"github.com/dagrun/dagrun/trigger/scheduler"
	"github.com/dagrun/dagrun/trigger/scheduler/storetest"
)

func TestMemoryStore_Conformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) scheduler.Store { return &scheduler.MemoryStore{} })
}

func ExampleRun() {
	// In a test of the package that implements the Store:
	_ = func(t *testing.T) {
		storetest.Run(t, func(*testing.T) scheduler.Store { return &scheduler.MemoryStore{History: 50} })
	}
}
