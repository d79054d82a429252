package dag

import (
	"errors"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

const storedCanceledName = "canceled"

// storedSentinels are the errors that [errors.Is] still matches after a round trip
// through JSON, with their stored names.
var storedSentinels = []struct {
	name string
	err  error
}{
	{name: storedCanceledName, err: ErrCanceled},
	{name: "timed_out", err: ErrTimedOut},
	{name: "abandoned", err: ErrAbandoned},
	{name: "no_value", err: ErrNoValue},
}

func encodeError(err error) *recordjson.Error {
	if err == nil {
		return nil
	}
	stored := &recordjson.Error{Message: strings.ToValidUTF8(err.Error(), "\uFFFD")}
	for _, sentinel := range storedSentinels {
		if errors.Is(err, sentinel.err) {
			stored.Sentinels = append(stored.Sentinels, sentinel.name)
		}
	}
	return stored
}

func decodeError(stored *recordjson.Error) error {
	if stored == nil {
		return nil
	}
	err := &summaryError{message: stored.Message}
	for _, sentinel := range storedSentinels {
		if slices.Contains(stored.Sentinels, sentinel.name) {
			err.errs = append(err.errs, sentinel.err)
		}
	}
	return err
}
