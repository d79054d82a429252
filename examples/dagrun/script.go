package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dagrun/dagrun/dag/sim"
)

const maxScriptSize = 8 << 20

var errScriptSyntax = errors.New(`a script maps each task to a list of attempts, as in "load: [{result: fail}, {seconds: 5}]"`)

// loadScript adds the entries of the JSON or YAML file at path to script.
func loadScript(script sim.Script, path string) error {
	data, err := readScriptFile(path)
	if err != nil {
		return err
	}
	if document := trimByteOrderMark(data); json.Valid(document) {
		return addScriptEntries(script, document)
	}
	documents, err := convertYAMLToJSON(data)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if err := addScriptEntries(script, document); err != nil {
			return err
		}
	}
	return nil
}

func readScriptFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // without the path, which the caller adds
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxScriptSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxScriptSize {
		return nil, fmt.Errorf("the script is larger than the limit of %d MiB", maxScriptSize>>20)
	}
	return data, nil
}

// addScriptEntries adds the members of document, which is valid JSON, to script. It
// decodes one member at a time, to name the task in an error and to detect duplicates.
func addScriptEntries(script sim.Script, document []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(document))
	if first, _ := decoder.Token(); first != nil && first != json.Delim('{') {
		return errScriptSyntax
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		key := fmt.Sprint(name)
		if _, isDuplicate := script[key]; isDuplicate {
			return fmt.Errorf("%q is listed twice", key)
		}
		steps, err := parseSteps(value)
		if err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		script[key] = steps
	}
	return nil
}

func parseSteps(value json.RawMessage) (steps []sim.Step, err error) {
	err = json.Unmarshal(value, &steps)
	if err != nil && value[0] != '[' {
		return nil, errScriptSyntax
	}
	return steps, err
}
