package scheduler

// A notifier wakes one receiver. It holds at most one pending notification, so
// notifications are coalesced and sending never blocks.
type notifier chan struct{}

func newNotifier() notifier { return make(notifier, 1) }

func (n notifier) notifyReceiver() {
	select {
	case n <- struct{}{}:
	default:
	}
}
