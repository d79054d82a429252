package recordjson

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
)

// Options are those of the stored format, also for the members that package dag
// encodes itself.
var Options = json.JoinOptions(
	json.Deterministic(true),
	// A job is stored byte for byte, so that a reader can recognize one that it has compiled.
	jsontext.PreserveRawStrings(true),
	jsontext.EscapeForJS(true),
	// A file name in a trigger may be any bytes, and must not make a run unsavable.
	jsontext.AllowInvalidUTF8(true),
	// The checksum covers a repeated member, so tracking names would only cost time.
	jsontext.AllowDuplicateNames(true),
)

var checksumPlaceholder = strings.Repeat("0", checksumLength)

// Marshal sets the FormatVersion and Checksum of record, and returns its JSON.
func Marshal(record *Record) ([]byte, error) {
	record.FormatVersion = FormatVersion
	record.Checksum = checksumPlaceholder
	data, err := json.Marshal(record, Options)
	if err != nil {
		return nil, err
	}
	// The checksum does not cover itself, so it can overwrite its placeholder.
	record.Checksum = ComputeChecksum(data)
	copy(data[len(data)-len(`"}`)-checksumLength:], record.Checksum)
	return data, nil
}

// unmarshalRecord decodes one entry, and verifies its version and checksum.
func unmarshalRecord(data []byte) (*Record, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	record := new(Record)
	if err := json.Unmarshal(data, record, Options); err != nil {
		return nil, diagnoseUnmarshalError(data, err)
	}
	if err := validateVersion(record.FormatVersion); err != nil {
		return nil, err
	}
	if computed := ComputeChecksum(data); record.Checksum != computed {
		return nil, fmt.Errorf("checksum is %.32q, expected %q: the record was changed after it was saved", record.Checksum, computed)
	}
	return record, nil
}

// diagnoseUnmarshalError returns the most likely cause of err. A later format need
// not fit this schema, so the version is checked before the record counts as corrupt.
func diagnoseUnmarshalError(data []byte, err error) error {
	if !jsontext.Value(data).IsValid(Options) {
		return fmt.Errorf("the record is truncated, or is not JSON: %w", err)
	}
	var header struct {
		FormatVersion int `json:"format_version"`
	}
	_ = json.Unmarshal(data, &header, Options) // on failure FormatVersion stays 0, which is invalid
	if err := validateVersion(header.FormatVersion); err != nil {
		return err
	}
	return fmt.Errorf("the record was changed after it was saved: %w", err)
}

func validateVersion(version int) error {
	if version < 1 {
		return errors.New("format_version is missing, so this is not a run record")
	}
	if version > FormatVersion {
		return fmt.Errorf("format_version is %d, and this dagrun reads up to %d: upgrade it", version, FormatVersion)
	}
	return nil
}
