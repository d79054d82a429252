package sqlstore

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/s2"

	"github.com/dagrun/dagrun/dag"
)

// The stored format of a journal row is
//
//	row   = S2(field...) checksum
//	field = uvarint(len(bytes)) bytes
//
// where checksum is the little-endian CRC-32C of the compressed bytes.
//
// Entries are so repetitive that compressing them takes less time than writing the
// extra pages would. Without the checksum, a corrupt row could assign an entry to
// a run that does not exist, or declare a size of gigabytes, which S2 allocates
// before it decodes anything.

// maxRetainedBufferBytes is the largest buffer that a rowEncoder reuses.
const maxRetainedBufferBytes = 1 << 20

var errCorruptRow = fmt.Errorf("%w: a journal row is corrupt", dag.ErrBadRecord)

// A rowEncoder builds journal rows, one at a time. The zero value is ready to use.
type rowEncoder struct {
	uncompressed []byte // the fields of the current row
	compressed   []byte // scratch buffer
}

func (e *rowEncoder) addField[T string | []byte](field T) {
	e.uncompressed = binary.AppendUvarint(e.uncompressed, uint64(len(field)))
	e.uncompressed = append(e.uncompressed, field...)
}

// finishRow returns a row with the fields that were added since the previous call.
func (e *rowEncoder) finishRow() ([]byte, error) {
	defer e.resetBuffers()
	if s2.MaxEncodedLen(len(e.uncompressed)) < 0 {
		return nil, fmt.Errorf("a journal row has %d bytes, more than the limit of an S2 block (about 4 GiB)", len(e.uncompressed))
	}
	//nolint:staticcheck // S2 is the stored format, so its successor MinLZ cannot replace it.
	e.compressed = s2.Encode(e.compressed[:cap(e.compressed)], e.uncompressed)
	row := make([]byte, 0, len(e.compressed)+crc32.Size)
	row = append(row, e.compressed...)
	return binary.LittleEndian.AppendUint32(row, computeChecksum(row)), nil
}

func (e *rowEncoder) resetBuffers() {
	e.uncompressed = e.uncompressed[:0]
	if cap(e.uncompressed) > maxRetainedBufferBytes {
		*e = rowEncoder{}
	}
}

func computeChecksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// appendRowFields decodes row and appends its fields to fields. The number of fields
// in the row must be a multiple of fieldsPerEntry.
func appendRowFields(fields [][]byte, row []byte, fieldsPerEntry int) ([][]byte, error) {
	remaining, err := decompressRow(row)
	if err != nil {
		return nil, err
	}
	fieldCount := 0
	for len(remaining) > 0 {
		length, prefixLength := binary.Uvarint(remaining)
		if prefixLength <= 0 {
			return nil, fmt.Errorf("%w: field %d has an invalid length prefix", errCorruptRow, fieldCount)
		}
		remaining = remaining[prefixLength:]
		if length > uint64(len(remaining)) {
			return nil, fmt.Errorf("%w: field %d has length %d, but %d bytes remain",
				errCorruptRow, fieldCount, length, len(remaining))
		}
		fields = append(fields, remaining[:length:length])
		remaining = remaining[length:]
		fieldCount++
	}
	if fieldCount%fieldsPerEntry != 0 {
		return nil, fmt.Errorf("%w: it has %d fields, expected a multiple of %d", errCorruptRow, fieldCount, fieldsPerEntry)
	}
	return fields, nil
}

// decompressRow verifies the checksum of row, and returns its uncompressed content.
func decompressRow(row []byte) ([]byte, error) {
	if len(row) < crc32.Size {
		return nil, fmt.Errorf("%w: it has %d bytes, expected at least %d", errCorruptRow, len(row), crc32.Size)
	}
	compressed := row[:len(row)-crc32.Size]
	storedChecksum := binary.LittleEndian.Uint32(row[len(compressed):])
	if checksum := computeChecksum(compressed); checksum != storedChecksum {
		return nil, fmt.Errorf("%w: its checksum is %08x, expected %08x", errCorruptRow, checksum, storedChecksum)
	}
	content, err := s2.Decode(nil, compressed)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errCorruptRow, err)
	}
	return content, nil
}
