package dag

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJournal_ListsRepeatedlyChangedTaskOnce(t *testing.T) {
	var j journal
	task := new(runState).newTaskRef(0)
	for i := range 1000 {
		j.addDirty(dirtyTask{task: task, isCreated: i == 5})
	}
	require.Less(t, cap(j.dirty), 50)
	j.compactDirty()
	require.Equal(t, []dirtyTask{{task: task, isCreated: true}}, j.dirty)
}
