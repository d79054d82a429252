package jobfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// convertToUTF8 removes a byte order mark from data, and converts the rest to UTF-8
// if the mark indicates UTF-16, which Windows PowerShell uses for redirected output.
func convertToUTF8(data []byte) []byte {
	if content, ok := bytes.CutPrefix(data, []byte("\xff\xfe")); ok {
		return decodeUTF16(content, binary.LittleEndian)
	}
	if content, ok := bytes.CutPrefix(data, []byte("\xfe\xff")); ok {
		return decodeUTF16(content, binary.BigEndian)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

func decodeUTF16(data []byte, byteOrder binary.ByteOrder) []byte {
	codeUnits := make([]uint16, len(data)/2)
	for i := range codeUnits {
		codeUnits[i] = byteOrder.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(codeUnits)))
}

// findInvalidUTF8 returns the offset of the first invalid byte in data, or
// len(data) if there is none.
func findInvalidUTF8(data []byte) int {
	offset := 0
	for {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}
