package temporal

import (
	"context"
	"sync"
)

const (
	// maxSharedSpecCacheBytes is the size above which a sharedSpecCache is cleared.
	maxSharedSpecCacheBytes = 64 << 20
	// cacheEntryOverheadBytes is counted for every entry, so that entries whose query
	// never succeeds are bounded too.
	cacheEntryOverheadBytes = maxInlineSharedSpecBytes
)

// A sharedSpecCache holds the shared specs that a worker has queried, so that each is
// queried once for all attempts. The zero value is ready to use.
type sharedSpecCache struct {
	mu        sync.Mutex
	entries   map[string]*sharedSpecEntry // by digest; guarded by mu
	byteCount int                         // guarded by mu
}

// A sharedSpecEntry is queried by one attempt at a time, until one query succeeds.
type sharedSpecEntry struct {
	// semaphore has capacity 1 and guards spec. Unlike a wait for a mutex, a wait for it
	// can be canceled.
	semaphore chan struct{}
	spec      *sharedSpec
}

// getOrQuery returns the sharedSpec whose digest is input.SharedSpecDigest.
func (c *sharedSpecCache) getOrQuery(ctx context.Context, input *activityInput) (sharedSpec, error) {
	entry := c.ensureEntry(input.SharedSpecDigest)
	select {
	case entry.semaphore <- struct{}{}:
		defer func() { <-entry.semaphore }()
	case <-ctx.Done():
		return sharedSpec{}, ctx.Err()
	}
	if entry.spec != nil {
		return *entry.spec, nil
	}
	var spec sharedSpec
	if err := querySpec(ctx, input, resourceSharedSpec, &spec); err != nil {
		return sharedSpec{}, err
	}
	entry.spec = &spec
	data, _ := encodeJSON(spec) // cannot fail: spec was decoded from JSON
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byteCount += len(data)
	return spec, nil
}

func (c *sharedSpecCache) ensureEntry(digest string) *sharedSpecEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.entries[digest]; entry != nil {
		return entry
	}
	if c.entries == nil || c.byteCount > maxSharedSpecCacheBytes {
		c.entries = map[string]*sharedSpecEntry{}
		c.byteCount = 0
	}
	entry := &sharedSpecEntry{semaphore: make(chan struct{}, 1)}
	c.entries[digest] = entry
	c.byteCount += cacheEntryOverheadBytes
	return entry
}
