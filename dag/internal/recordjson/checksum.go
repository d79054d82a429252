package recordjson

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
)

// checksumLength is the number of hexadecimal digits in a checksum.
const checksumLength = 16

// ComputeChecksum returns the checksum of a valid JSON object, excluding its own
// "checksum" member. It detects corruption, not forgery. It depends on the content
// and not on the bytes, so a record may be indented, escaped differently or stored
// with its keys sorted. Stored records depend on every detail of it.
func ComputeChecksum(object []byte) string {
	h := hasher{data: object}
	h.peekToken()
	h.offset++
	var sum uint64
	for h.peekToken() != '}' {
		name := h.readString()
		hash := h.hashValue(name)
		if string(name) != "checksum" {
			sum += hash
		}
	}
	var digits [checksumLength]byte
	hex.Encode(digits[:], binary.BigEndian.AppendUint64(make([]byte, 0, 8), sum))
	return string(digits[:])
}

// The parameters of 64-bit FNV-1a.
const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

// The seeds that keep values of different JSON types apart.
const (
	nullSeed   = fnvOffset
	boolSeed   = fnvOffset ^ 1
	numberSeed = fnvOffset ^ 2
	stringSeed = fnvOffset ^ 3
	arraySeed  = fnvOffset ^ 4
	objectSeed = fnvOffset ^ 5
)

// A hasher scans JSON that is already known to be valid. Every entry is hashed as
// it is saved, and a jsontext.Decoder would validate it a second time.
type hasher struct {
	data   []byte
	offset int
}

// peekToken skips white space and separators, and returns the next byte.
func (h *hasher) peekToken() byte {
	for {
		next := h.data[h.offset]
		if next > ' ' && next != ',' && next != ':' {
			return next
		}
		h.offset++
	}
}

// hashValue consumes the next value, and returns the hash of its type, its member
// name and its content. The members of an object are summed, so their order is ignored.
func (h *hasher) hashValue(name []byte) uint64 {
	var hash uint64
	switch h.peekToken() {
	case 'n':
		h.readLiteral()
		hash = hashMember(nullSeed, name, nil)
	case 't', 'f':
		hash = hashMember(boolSeed, name, h.readLiteral())
	case '"':
		hash = hashMember(stringSeed, name, h.readString())
	case '[':
		hash = hashMember(arraySeed, name, nil)
		h.offset++
		for h.peekToken() != ']' {
			hash = (hash + h.hashValue(nil)) * fnvPrime
		}
		h.offset++
	case '{':
		hash = hashMember(objectSeed, name, nil)
		h.offset++
		for h.peekToken() != '}' {
			hash += h.hashValue(h.readString())
		}
		h.offset++
	default:
		hash = hashMember(numberSeed, name, h.readLiteral())
	}
	// Without this mixing step, a sum would not change if two values were swapped.
	hash = (hash ^ hash>>32) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func hashMember(seed uint64, name, text []byte) uint64 { return hashBytes(hashBytes(seed, name), text) }

// hashBytes adds data and a terminator to hash.
func hashBytes(hash uint64, data []byte) uint64 {
	for _, b := range data {
		hash = (hash ^ uint64(b)) * fnvPrime
	}
	return (hash ^ 0xff) * fnvPrime
}

// readLiteral consumes a number, a boolean or null.
func (h *hasher) readLiteral() []byte {
	start := h.offset
	for {
		next := h.data[h.offset]
		if next <= ' ' || next == ',' || next == ']' || next == '}' {
			return h.data[start:h.offset]
		}
		h.offset++
	}
}

// readString consumes a string, and returns it without quotes and escapes.
func (h *hasher) readString() []byte {
	quoted := h.data[h.offset:]
	end := 1
	for quoted[end] != '"' && quoted[end] != '\\' {
		end++
	}
	if quoted[end] == '"' {
		h.offset += end + 1
		return quoted[1:end]
	}
	for quoted[end] != '"' {
		if quoted[end] == '\\' {
			end++
		}
		end++
	}
	h.offset += end + 1
	text, _ := jsontext.AppendUnquote(nil, quoted[:end+1]) // invalid UTF-8 is replaced
	return text
}
