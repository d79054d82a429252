package groupcommit

import "time"

// A Stream is a sequence of blocking writes, such as the journal of one run. It
// is not safe for concurrent use.
type Stream[B any] struct {
	writer *Writer[B]
	// The stream is fast if its next write begins before fastUntil: that is, if
	// the time between two writes is less than the first of them took.
	fastUntil time.Time
}

// NewStream returns a new stream of writes to w.
func (w *Writer[B]) NewStream() *Stream[B] {
	return &Stream[B]{writer: w}
}

// Write is [Writer.Add] followed by [Writer.Wait], for a write that adds exactly
// one entry. It may commit the group on the calling goroutine. Set isLast if no
// write follows, so that the next group does not wait for this stream.
func (s *Stream[B]) Write(write func(batch *B), isLast bool) error {
	start := time.Now()
	isFast := !isLast && start.Before(s.fastUntil)
	group, mustCommit := s.writer.addStreamEntry(write, isFast)
	if mustCommit {
		s.writer.commitGroup(group)
	}
	err := s.writer.Wait(group)
	s.fastUntil = start.Add(2 * time.Since(start))
	return err
}
