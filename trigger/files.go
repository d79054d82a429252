package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// An Opener returns the directory for a URL or a table's name. It is called for
// every poll, so it should reuse connections. It is also the access control: it
// decides which directories a job may read.
type Opener func(ctx context.Context, name string) (fs.FS, error)

// The position of a fileArrivalTrigger has an entry for the path of each file in
// the last scan. Every other key begins with a slash.
const (
	keyHasScanned   = "/looked"
	valueHasScanned = "yes"

	fileHandled = "old" // the file was in the first scan, or in a firing
	filePending = "new" // the file has not been in a firing yet
)

// A fileArrivalTrigger fires when new paths appear under url.
type fileArrivalTrigger struct {
	debouncer debouncer
	url       string
	open      Opener
}

func (t *fileArrivalTrigger) Poll(ctx context.Context, pos Position, job JobState) (Step, error) {
	isFirstScan := pos[keyHasScanned] == ""
	if job.Paused && !isFirstScan {
		return Step{}, nil
	}
	step := Step{Changes: Position{}}
	var listing fileListing
	if isFirstScan {
		listing.recentAfter = job.Since
	}
	if err := listing.scanURL(ctx, t.open, t.url); err != nil {
		if isFirstScan && errors.Is(err, fs.ErrNotExist) {
			// The directory does not exist yet, so every file that it gets is new.
			step.Changes[keyHasScanned] = valueHasScanned
		}
		return step, fmt.Errorf("list %q: %w", t.url, err)
	}

	pendingPaths, arrivalCount := recordArrivals(step.Changes, pos, &listing, isFirstScan)
	if isFirstScan {
		step.Changes[keyHasScanned] = valueHasScanned
	} else if !listing.isPartial {
		removeMissingFiles(step.Changes, pos, listing.paths, len(listing.paths)-arrivalCount)
	}

	scan := scanResult{hasNewChange: arrivalCount > 0, isConditionMet: len(pendingPaths) > 0}
	if t.debouncer.decideFiring(&step, pos, job, scan) {
		for _, path := range pendingPaths {
			step.Changes[path] = fileHandled
		}
		slices.Sort(pendingPaths)
		step.Firing = &Firing{
			Info: dag.TriggerInfo{Type: dag.TriggerFileArrival, Time: time.Now().UTC(), Location: t.url, Files: pendingPaths},
			Hold: true,
		}
	}
	if listing.permissionErr != nil {
		return step, fmt.Errorf("list part of %q: %w", t.url, listing.permissionErr)
	}
	return step, nil
}

// recordArrivals adds to changes the files of listing that pos lacks. It returns the
// paths that await a firing, and how many of those arrived in this scan.
func recordArrivals(changes, pos Position, listing *fileListing, isFirstScan bool) (pendingPaths []string, arrivalCount int) {
	for _, path := range listing.paths {
		if isFirstScan && !listing.recentPaths[path] {
			changes[path] = fileHandled
			continue
		}
		switch pos[path] {
		case "":
			changes[path] = filePending
			pendingPaths = append(pendingPaths, path)
			arrivalCount++
		case filePending:
			pendingPaths = append(pendingPaths, path)
		}
	}
	return pendingPaths, arrivalCount
}

// removeMissingFiles adds to changes a deletion for each file of pos that is not in
// paths, so that the position does not outgrow the directory and a name can arrive
// again. knownCount is the number of paths that pos has.
func removeMissingFiles(changes, pos Position, paths []string, knownCount int) {
	// Usually no file is missing, and counting shows that without building a set.
	for _, key := range []string{keyHasScanned, keyLastChange, keyLastFiring} {
		if pos[key] != "" {
			knownCount++
		}
	}
	if knownCount == len(pos) {
		return
	}
	isListed := make(map[string]bool, len(paths))
	for _, path := range paths {
		isListed[path] = true
	}
	for key := range pos {
		if !isListed[key] && !strings.HasPrefix(key, "/") {
			changes[key] = ""
		}
	}
}
