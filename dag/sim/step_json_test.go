package sim_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

func TestStepJSON_RoundTrips(t *testing.T) {
	const input = `{"a":[{"result":"fail","seconds":0.1,"error":"no","values":{"n":1.10},"rows":[]},{}],"if":[{"result":"true"}]}`
	var script sim.Script
	require.NoError(t, json.Unmarshal([]byte(input), &script))
	assert.Equal(t, 100*time.Millisecond, script["a"][0].Duration)
	data, err := json.Marshal(script)
	require.NoError(t, err)
	assert.Equal(t, input, string(data)) //nolint:testifylint // JSONEq would not compare the digits of 1.10.
}

func TestStepJSON_AcceptsBooleanResult(t *testing.T) {
	var script sim.Script
	require.NoError(t, json.Unmarshal([]byte(`{"if":[{"result":false}]}`), &script))
	assert.Equal(t, sim.False, script["if"][0].Result)
}

func TestStepJSON_RejectsInvalidFields(t *testing.T) {
	var script sim.Script
	require.ErrorContains(t, json.Unmarshal([]byte(`{"a":[{"secs":1}]}`), &script), "secs")
	require.ErrorContains(t, json.Unmarshal([]byte(`{"a":[{"seconds":1e30}]}`), &script), "is 1e+30, must be between 0 and 9e+09")
}

func TestStepJSON_PreservesPermanentError(t *testing.T) {
	data, err := json.Marshal(sim.Script{"a": {{Err: dag.Permanent(errors.New("no"))}}})
	require.NoError(t, err)
	for _, input := range []string{string(data), `{"a":[{"permanent":true}]}`} {
		var script sim.Script
		require.NoError(t, json.Unmarshal([]byte(input), &script))
		assert.True(t, dag.IsPermanent(script["a"][0].Err), input)
	}
}
