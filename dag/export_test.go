package dag

import (
	"encoding/json"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

// UpdateChecksum gives a record the checksum of its content, so that a test reaches the
// validation that follows the checksum's. It returns anything else unchanged.
func UpdateChecksum(data []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil || members == nil {
		return data
	}
	data, _ = json.Marshal(members)
	members["checksum"] = []byte(`"` + recordjson.ComputeChecksum(data) + `"`)
	data, _ = json.Marshal(members)
	return data
}
