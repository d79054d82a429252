package local

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// queryRows runs query and returns its rows as a JSON array of objects.
func queryRows(ctx context.Context, conn *sql.Conn, query string, args []any) (json.RawMessage, error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	return encodeRows(rows)
}

// encodeRows encodes each row as a JSON object whose members are in column order.
func encodeRows(rows *sql.Rows) (json.RawMessage, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	names := buildUniqueColumnNames(columns)
	values := make([]any, len(columns))
	scanTargets := make([]any, len(columns))
	for i := range values {
		scanTargets[i] = &values[i]
	}

	output := bytes.NewBufferString("[")
	encoder := json.NewEncoder(output)
	encoder.SetEscapeHTML(false)
	for rowIndex := 0; rows.Next(); rowIndex++ {
		if err := rows.Scan(scanTargets...); err != nil {
			return nil, err
		}
		if rowIndex > 0 {
			output.WriteByte(',')
		}
		output.WriteByte('{')
		for i, column := range columns {
			if i > 0 {
				output.WriteByte(',')
			}
			_ = encoder.Encode(names[i]) // encoding a string cannot fail
			output.WriteByte(':')
			if err := encoder.Encode(convertColumnValue(values[i], column.DatabaseTypeName())); err != nil {
				return nil, newPermanentError("column %q: %w", names[i], err)
			}
		}
		output.WriteByte('}')
		if output.Len() > maxDataBytes {
			return nil, newRowsTooLargeError()
		}
	}
	output.WriteByte(']')
	return output.Bytes(), rows.Err()
}

// buildUniqueColumnNames returns the column names, with a suffix such as _2 on each duplicate.
// A duplicate is not an error, because the statement has already run.
func buildUniqueColumnNames(columns []*sql.ColumnType) []string {
	names := make([]string, len(columns))
	isUsed := map[string]bool{}
	for i, column := range columns {
		name := column.Name()
		for suffix := 2; isUsed[name]; suffix++ {
			name = column.Name() + "_" + strconv.Itoa(suffix)
		}
		names[i] = name
		isUsed[name] = true
	}
	return names
}

// convertColumnValue converts to a string each driver value that JSON cannot represent, or
// would represent misleadingly: UTF-8 bytes, NaN, infinities and dates.
func convertColumnValue(value any, databaseTypeName string) any {
	switch value := value.(type) {
	case []byte:
		if utf8.Valid(value) {
			return string(value)
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return strconv.FormatFloat(value, 'g', -1, 64)
		}
	case time.Time:
		if strings.EqualFold(databaseTypeName, "DATE") {
			return value.Format(time.DateOnly)
		}
	}
	return value
}
