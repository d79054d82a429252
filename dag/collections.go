package dag

import (
	"fmt"
	"maps"
	"strings"
	"sync"
)

// setMapEntry sets an entry of m, which may be nil, and returns the map.
func setMapEntry[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

// mergeMaps returns a new map with the entries of all layers, or nil if there are
// none. A later layer takes precedence.
func mergeMaps(layers ...map[string]string) map[string]string {
	var merged map[string]string
	for _, layer := range layers {
		if merged == nil && len(layer) > 0 {
			merged = make(map[string]string, len(layer))
		}
		maps.Copy(merged, layer)
	}
	return merged
}

func joinStrings[S ~string](items []S, separator string) string {
	parts := make([]string, len(items))
	for index, item := range items {
		parts[index] = string(item)
	}
	return strings.Join(parts, separator)
}

// maxListedItems limits each list in a message or an explanation.
const maxListedItems = 4

// joinTruncated formats the first maxListedItems items, and counts the rest.
func joinTruncated[T any](items []T, separator string, format func(T) string) string {
	var parts []string
	for _, item := range items[:min(len(items), maxListedItems)] {
		parts = append(parts, format(item))
	}
	if len(items) > maxListedItems {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-maxListedItems))
	}
	return strings.Join(parts, separator)
}

// A memo computes the value for each key once. It is safe for concurrent use, and
// computing one value does not block the readers of another.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	once  sync.Once
	value V
}

func (m *memo[K, V]) getOrCompute(key K, compute func() V) V {
	m.mu.Lock()
	entry := m.entries[key]
	if entry == nil {
		entry = new(memoEntry[V])
		m.entries = setMapEntry(m.entries, key, entry)
	}
	m.mu.Unlock()
	entry.once.Do(func() { entry.value = compute() })
	return entry.value
}
