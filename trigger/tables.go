package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// Tables is a source of table versions, such as [DeltaTables] or [SQLTables].
type Tables interface {
	// Version returns a string that changes whenever the table does. For a table
	// that does not exist yet, the error should match [fs.ErrNotExist], so that
	// its creation counts as an update.
	Version(ctx context.Context, table string) (string, error)
}

// versionTimeout turns a call of Tables.Version that hangs into an error.
const versionTimeout = 5 * time.Minute

// The position of a tableUpdateTrigger has two entries for each table, whose keys
// are a prefix and the table's name.
const (
	keyPrefixBaseline = "told:" // the version at the last firing, or else at the first poll
	keyPrefixObserved = "seen:" // the version at the last poll

	// versionPrefix precedes each stored version, since a version may be empty
	// and a position's value may not.
	versionPrefix = "="
	// missingTable is stored instead of a version if the table does not exist.
	missingTable = "none"
)

// A tableUpdateTrigger fires when the versions of tables differ from their baselines.
type tableUpdateTrigger struct {
	debouncer   debouncer
	tableNames  []string
	requiresAll bool // the condition is ALL_UPDATED
	source      Tables
}

func (t *tableUpdateTrigger) Poll(ctx context.Context, pos Position, job JobState) (Step, error) {
	var (
		step          = Step{Changes: Position{}}
		scan          scanResult
		updatedTables []dag.TableVersion
		errs          []error
	)
	for _, name := range t.tableNames {
		baseline := pos[keyPrefixBaseline+name]
		isFirstPoll := baseline == ""
		if job.Paused && !isFirstPoll {
			continue
		}
		current, err := t.fetchPrefixedVersion(ctx, name)
		if err != nil {
			errs = append(errs, fmt.Errorf("table %q: %w", name, err))
			if !isFirstPoll || !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			current = missingTable
		}
		hasChanged := current != pos[keyPrefixObserved+name]
		if hasChanged {
			step.Changes[keyPrefixObserved+name] = current
		}
		if isFirstPoll {
			step.Changes[keyPrefixBaseline+name] = current
		} else if current != baseline {
			updatedTables = append(updatedTables, dag.TableVersion{Name: name, Version: strings.TrimPrefix(current, versionPrefix)})
			scan.hasNewChange = scan.hasNewChange || hasChanged
		}
	}
	t.removeUnlistedTables(step.Changes, pos)

	scan.isConditionMet = t.isConditionMet(len(updatedTables))
	if t.debouncer.decideFiring(&step, pos, job, scan) {
		for _, table := range updatedTables {
			step.Changes[keyPrefixBaseline+table.Name] = versionPrefix + table.Version
		}
		step.Firing = &Firing{
			Info: dag.TriggerInfo{Type: dag.TriggerTable, Time: time.Now().UTC(), Tables: updatedTables},
			Hold: true,
		}
	}
	return step, errors.Join(errs...)
}

func (t *tableUpdateTrigger) isConditionMet(updatedCount int) bool {
	if t.requiresAll {
		return updatedCount == len(t.tableNames)
	}
	return updatedCount > 0
}

// removeUnlistedTables adds to changes a deletion for each table of pos that is no
// longer in tableNames, so that a table that is listed again gets a new baseline.
func (t *tableUpdateTrigger) removeUnlistedTables(changes, pos Position) {
	isListed := make(map[string]bool, len(t.tableNames))
	for _, name := range t.tableNames {
		isListed[name] = true
	}
	for key := range pos {
		if name, ok := strings.CutPrefix(key, keyPrefixBaseline); ok && !isListed[name] {
			changes[key] = ""
			changes[keyPrefixObserved+name] = ""
		}
	}
}

// fetchPrefixedVersion returns the table's version as a position stores it.
func (t *tableUpdateTrigger) fetchPrefixedVersion(ctx context.Context, table string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	version, err := t.source.Version(ctx, table)
	return versionPrefix + version, err
}
