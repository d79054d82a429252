package trigger

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/cron"
)

// A builder converts a job's settings to triggers, and collects every problem in
// those settings. Its triggers are valid only if it has no problems.
type builder struct {
	options  Options
	triggers []Named
	problems []*dag.Problem
}

func (b *builder) addProblem(field, message, fix string) {
	b.problems = append(b.problems, &dag.Problem{Kind: dag.ProblemValue, Field: field, Message: message, Fix: fix})
}

func (b *builder) getError() error {
	if len(b.problems) == 0 {
		return nil
	}
	return &dag.InvalidJobError{Problems: b.problems}
}

// addTrigger adds a built-in trigger. Positions are stored under name, so the name
// for given settings must not change.
func (b *builder) addTrigger(name string, isPaused bool, t Trigger) {
	b.triggers = append(b.triggers, Named{Name: name, Paused: isPaused, Trigger: formatGuard{trigger: t}})
}

func (b *builder) addJobTriggers(job *dag.Job) {
	if job.Schedule != nil {
		b.addSchedule(job.Schedule)
	}
	if job.Trigger != nil {
		b.addTriggerSettings(job.Trigger)
	}
	if job.Continuous != nil {
		b.addContinuous(job.Continuous)
	}
}

func (b *builder) addSchedule(settings *dag.Schedule) {
	name := "schedule " + settings.Cron + " " + cmp.Or(settings.TimeZone, "UTC")
	isPaused := b.parsePauseStatus("schedule", settings.PauseStatus)
	b.addTrigger(name, isPaused, scheduleTrigger{
		schedule:      cronSchedule{expression: b.parseSchedule(settings)},
		misfirePolicy: b.options.Missed,
	})
}

func (b *builder) addTriggerSettings(settings *dag.Trigger) {
	isPaused := b.parsePauseStatus("trigger", settings.PauseStatus)
	if settings.FileArrival != nil {
		b.addFileArrival(settings.FileArrival, isPaused)
	}
	if settings.TableUpdate != nil {
		b.addTableUpdate(settings.TableUpdate, isPaused)
	}
	if settings.Periodic != nil {
		b.addPeriodic(settings.Periodic, isPaused)
	}
	hasBuiltIn := settings.FileArrival != nil || settings.TableUpdate != nil || settings.Periodic != nil
	// An unknown field may configure a custom trigger of the application.
	if !hasBuiltIn && len(settings.Extra) == 0 {
		b.addProblem("trigger", "is empty", "set file_arrival, table_update or periodic")
	}
}

func (b *builder) addFileArrival(settings *dag.FileArrival, isPaused bool) {
	const field = "trigger.file_arrival"
	if settings.URL == "" {
		b.addProblem(field+".url", "is missing", "specify the directory to watch")
	}
	b.addTrigger("file_arrival "+settings.URL, isPaused, &fileArrivalTrigger{
		debouncer: b.buildDebouncer(field, settings.MinTimeBetween, settings.WaitAfterLastChange),
		url:       settings.URL,
		open:      b.options.Files,
	})
}

func (b *builder) addTableUpdate(settings *dag.TableUpdate, isPaused bool) {
	const field = "trigger.table_update"
	if len(settings.Tables) == 0 {
		b.addProblem(field+".table_names", "is empty", "list the tables to watch")
	}
	var uniqueNames []string
	isListed := map[string]bool{}
	for i, name := range settings.Tables {
		if name == "" {
			b.addProblem(fmt.Sprintf("%s.table_names[%d]", field, i), "is empty", "specify a table's name")
		}
		if !isListed[name] {
			isListed[name] = true
			uniqueNames = append(uniqueNames, name)
		}
	}
	if condition := settings.Condition; condition != "" && condition != dag.AnyUpdated && condition != dag.AllUpdated {
		b.addProblem(field+".condition", fmt.Sprintf("%q is not a condition", condition), "use ANY_UPDATED or ALL_UPDATED")
	}
	b.addTrigger("table_update", isPaused, &tableUpdateTrigger{
		debouncer:   b.buildDebouncer(field, settings.MinTimeBetween, settings.WaitAfterLastChange),
		tableNames:  uniqueNames,
		requiresAll: settings.Condition == dag.AllUpdated,
		source:      b.options.Tables,
	})
}

var periodUnits = map[dag.PeriodUnit]time.Duration{
	dag.Minutes: time.Minute,
	dag.Hours:   time.Hour,
	dag.Days:    24 * time.Hour,
	dag.Weeks:   7 * 24 * time.Hour,
}

func (b *builder) addPeriodic(settings *dag.Periodic, isPaused bool) {
	const field = "trigger.periodic"
	unit, ok := periodUnits[settings.Unit]
	if !ok {
		b.addProblem(field+".unit", fmt.Sprintf("%q is not a unit", settings.Unit), "use MINUTES, HOURS, DAYS or WEEKS")
	}
	// The interval must fit in a time.Duration. An invalid unit counts as the smallest.
	maxUnitCount := int64(math.MaxInt64 / max(unit, time.Minute))
	if settings.Interval <= 0 || int64(settings.Interval) > maxUnitCount {
		b.addProblem(field+".interval", fmt.Sprintf("%d is out of range", settings.Interval), fmt.Sprintf("use 1 to %d", maxUnitCount))
	}
	interval := time.Duration(settings.Interval) * unit
	b.addTrigger("periodic "+interval.String(), isPaused, scheduleTrigger{
		schedule:      periodicSchedule{interval: interval},
		misfirePolicy: b.options.Missed,
	})
}

func (b *builder) addContinuous(settings *dag.Continuous) {
	pause := defaultPause
	if settings.Pause != nil {
		pause = *settings.Pause
	}
	b.checkNotNegative("continuous.pause_seconds", pause)
	if mode := settings.TaskRetryMode; mode != "" && mode != dag.RetryNever && mode != dag.RetryOnFailure {
		b.addProblem("continuous.task_retry_mode", fmt.Sprintf("%q is not a mode", mode), "use NEVER or ON_FAILURE")
	}
	isPaused := b.parsePauseStatus("continuous", settings.PauseStatus)
	b.addTrigger("continuous", isPaused, continuousTrigger{pause: pause})
}

// checkSources checks that b.options has a source for each trigger that needs one.
func (b *builder) checkSources(settings *dag.Trigger) {
	if settings == nil {
		return
	}
	if settings.FileArrival != nil && b.options.Files == nil {
		b.addProblem("trigger.file_arrival", "the application has no file source", "set trigger.Options.Files")
	}
	if settings.TableUpdate != nil && b.options.Tables == nil {
		b.addProblem("trigger.table_update", "the application has no table source", "set trigger.Options.Tables")
	}
}

func (b *builder) checkNotNegative(field string, duration time.Duration) {
	if duration < 0 {
		b.addProblem(field, fmt.Sprintf("%v is negative", duration), "use 0 or more seconds")
	}
}

// parsePauseStatus validates the pause_status of parentField, and reports whether it is PAUSED.
func (b *builder) parsePauseStatus(parentField string, status dag.PauseStatus) bool {
	if status != "" && status != dag.Paused && status != dag.Unpaused {
		b.addProblem(parentField+".pause_status", fmt.Sprintf("%q is not a status", status), "use PAUSED or UNPAUSED")
	}
	return status == dag.Paused
}

func (b *builder) parseSchedule(settings *dag.Schedule) *cron.Schedule {
	location, ok := loadTimeZone(settings.TimeZone)
	if !ok {
		message := fmt.Sprintf("%q is not a known time zone", settings.TimeZone)
		b.addProblem("schedule.timezone_id", message, "use an IANA name, such as Europe/Berlin")
	}
	expression, err := cron.Parse(settings.Cron, location)
	if err != nil {
		b.addProblem("schedule.quartz_cron_expression", err.Error(), "")
	}
	return expression
}

func (b *builder) buildDebouncer(parentField string, minFiringInterval, quietPeriod time.Duration) debouncer {
	b.checkNotNegative(parentField+".min_time_between_triggers_seconds", minFiringInterval)
	b.checkNotNegative(parentField+".wait_after_last_change_seconds", quietPeriod)
	pollInterval := b.options.PollInterval
	if pollInterval <= 0 {
		pollInterval = defaultPollInterval
	}
	return debouncer{pollInterval: pollInterval, minFiringInterval: minFiringInterval, quietPeriod: quietPeriod}
}
