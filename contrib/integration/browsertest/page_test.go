package browsertest

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// The subtests share one browser, which is slow to start.
func TestPage_InChromium(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"plan":              testPlan,
		"task selection":    testTaskSelection,
		"timeline":          testTimeline,
		"pan and zoom":      testPanAndZoom,
		"wide job":          testWideJob,
		"long job":          testLongJob,
		"markup is escaped": testMarkupIsEscaped,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t) })
	}
}

func simulateRun(t *testing.T, options sim.Options, tasks ...dag.Task) *dag.Run {
	graph, err := dag.Compile(dag.Job{Name: "job", Tasks: tasks})
	require.NoError(t, err)
	run, err := sim.Run(graph, options)
	require.NoError(t, err)
	return run
}

func newBranchingRun(t *testing.T) *dag.Run {
	script := sim.Script{
		"ingest":    {{Duration: time.Minute}},
		"delta":     {{Duration: time.Minute, Err: errors.New("disk full\nat line 2")}},
		"region[1]": {{Err: errors.New("no bucket")}},
	}
	alwaysFalse := &dag.ConditionTask{Left: "1", Op: "EQUAL_TO", Right: "2"}
	forEachRegion := &dag.ForEachTask{Inputs: `["eu","us"]`, Task: dag.Task{Key: "region"}}
	return simulateRun(t, sim.Options{Script: script},
		dag.Task{Key: "ingest"},
		dag.Task{Key: "is_full", DependsOn: dag.On("ingest"), Condition: alwaysFalse},
		dag.Task{Key: "everything", DependsOn: dag.When("is_full", dag.OutcomeTrue)},
		dag.Task{Key: "delta", DependsOn: dag.When("is_full", dag.OutcomeFalse), MaxRetries: 1, MinRetryInterval: time.Minute},
		dag.Task{Key: "merge", DependsOn: dag.On("everything", "delta"), RunIf: runif.NoneFailed},
		dag.Task{Key: "publish", DependsOn: dag.On("merge", "ingest")},
		dag.Task{Key: "loop", DependsOn: dag.On("ingest"), ForEach: forEachRegion},
		dag.Task{Key: "enrich", DependsOn: dag.On("ingest"), Disabled: true},
		dag.Task{Key: "score", DependsOn: dag.On("enrich")},
	)
}

func testPlan(browser context.Context, t *testing.T) {
	page := openPage(browser, t, newBranchingRun(t).Graph().Plan())
	assert.Equal(t, []string{"7 planned", "1 disabled", "1 upstream disabled"}, page.getTexts("#legend button"))
	assert.Zero(t, page.findBox("#tabs", "").Width, "a plan has no timeline")
	for _, class := range []string{".disabled", ".updisabled"} {
		box := page.findBox(class+" .box", "")
		mark := page.findBox(".task"+class+` [href$="-mark"]`, "")
		x, y := mark.getCenter()
		assert.InDelta(t, box.X+box.Width, x, 6, "the mark is in the upper right corner")
		assert.InDelta(t, box.Y, y, 6)
	}
	page.clickElement(".task", "score")
	assert.Equal(t, []string{"enrich"}, page.getSectionKeys("Root causes"))
}

func testTaskSelection(browser context.Context, t *testing.T) {
	run := newBranchingRun(t)
	page := openPage(browser, t, run)
	assert.Equal(t, []string{"loop", "delta", "enrich"}, page.getSectionKeys("Root causes"))

	page.clickElement(".task", "publish")
	assert.Equal(t, []string{run.At(5).Explain().Text}, page.getTexts(".explanation"))
	assert.ElementsMatch(t, []string{"delta", "merge", "publish"}, page.getTexts(".task.highlighted .key"))
	assert.Len(t, page.getTexts(".edge.highlighted"), 2)

	page.clickElement(`[data-section="Root causes"] button`, "delta")
	assert.Equal(t, []string{"Attempt 1 · failed · 1m", "Attempt 2 · failed · 1m"}, page.getTexts(`[data-section="Attempts"] .entry`))
	assert.Contains(t, page.getTexts("#panel pre"), "disk full\nat line 2")

	page.clickElement(".task", "loop")
	assert.Equal(t, []string{"region[1]", "region[0]"}, page.getSectionKeys("Iterations"))
	page.clickElement("summary", "region[1]")
	assert.Equal(t, []string{"no bucket"}, page.getTexts("details pre"))

	page.runActions(chromedp.KeyEvent(kb.Escape))
	assert.Empty(t, page.getTexts(".highlighted"))
	page.clickElement("#legend button", "upstream failed")
	assert.Equal(t, []string{"merge", "publish"}, page.getSectionKeys("Matches"))
}

func testTimeline(browser context.Context, t *testing.T) {
	run := newBranchingRun(t)
	selection, err := repair.Select(run.Graph(), run, repair.Request{Tasks: []string{"delta"}, Dependents: true})
	require.NoError(t, err)
	run, err = sim.Run(run.Graph(), sim.Options{Selection: selection})
	require.NoError(t, err)

	page := openPage(browser, t, run)
	page.clickElement("#tabs button", "Timeline")
	assert.Equal(t, []string{"delta", "merge", "publish"}, page.getTexts(".row .key"))
	page.clickElement("#passes button", "Original run")
	assert.Equal(t, []string{"ingest", "is_full", "delta"}, page.getTexts(".row.critical .key"))

	// The retry is the last of the four minutes of the pass.
	track := page.findBox(".row .track", "")
	retry := page.findBox(".retry-delay + .bar", "")
	assert.InDelta(t, track.X+track.Width*3/4, retry.X, 1)
	assert.InDelta(t, track.Width/4, retry.Width, 1)

	page.clickElement(".row", "delta")
	assert.Len(t, page.getTexts(`[data-section="Attempts"] .entry`), 3)
}

func testPanAndZoom(browser context.Context, t *testing.T) {
	page := openPage(browser, t, newBranchingRun(t))
	fitted := page.findBox(".task", "merge")
	x, y := fitted.getCenter()

	page.scrollWheel(x, y, -120)
	zoomed := page.findBox(".task", "merge")
	assert.Greater(t, zoomed.Width, 1.1*fitted.Width)
	assert.InDelta(t, x, zoomed.X+zoomed.Width/2, 2, "the point under the pointer is fixed")

	page.dragMouse(x, y, -90, 40)
	assert.InDelta(t, zoomed.X-90, page.findBox(".task", "merge").X, 1)
	assert.Empty(t, page.getTexts(".selected"), "a drag does not select a task")

	page.clickElement("#zoom button", "Fit")
	assert.Equal(t, fitted, page.findBox(".task", "merge"))
}

func testWideJob(browser context.Context, t *testing.T) {
	tasks := []dag.Task{{Key: "join"}}
	for index := range 311 {
		key := fmt.Sprintf("source_%03d_of_the_awards", index)
		tasks = append(tasks, dag.Task{Key: key})
		tasks[0].DependsOn = append(tasks[0].DependsOn, dag.Dependency{Key: key})
	}
	failingKey := tasks[200].Key
	page := openPage(browser, t, simulateRun(t, sim.Options{Script: sim.Script{failingKey: {{Result: sim.Fail}}}}, tasks...))
	page.requireLegible(".task", failingKey)
	overflowingTexts := page.evaluateScript[[]string](`[...document.querySelectorAll(".task text")].filter(text => {
		const bounds = text.getBBox();
		return bounds.x + bounds.width > text.closest(".task").querySelector(".box").width.baseVal.value;
	}).map(text => text.textContent)`)
	assert.Empty(t, overflowingTexts)

	page.searchTasks("SOURCE_30")
	assert.Len(t, page.getSectionKeys("Matches"), 10)
	page.runActions(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Enter))
	page.requireLegible(".task.selected", "source_301")

	page.clickElement("#tabs button", "Timeline")
	assert.Len(t, page.getTexts(".row"), 10)
}

func testLongJob(browser context.Context, t *testing.T) {
	tasks := []dag.Task{{Key: "step_0"}}
	for index := 1; index < 1500; index++ {
		tasks = append(tasks, dag.Task{Key: fmt.Sprint("step_", index), DependsOn: dag.On(tasks[index-1].Key)})
	}
	page := openPage(browser, t, simulateRun(t, sim.Options{}, tasks...))
	page.requireLegible(".task", "step_0")
	page.searchTasks("step_1400")
	page.runActions(chromedp.KeyEvent(kb.Enter))
	page.requireLegible(".task.selected", "step_1400")
	assert.Positive(t, page.findBox(".edge.highlighted", "").Width)
	assert.Zero(t, page.findBox(".task", "step_0").Width, "a task outside the viewport is culled")

	page.runActions(chromedp.KeyEvent(kb.Escape))
	page.clickElement("#tabs button", "Timeline")
	assert.Less(t, len(page.getTexts(".row")), 50)
}

func testMarkupIsEscaped(browser context.Context, t *testing.T) {
	const key = `<b id=x>"&amp;`
	const markup = `</script><!--<script><b id=x onclick=y>`
	page := openPage(browser, t, simulateRun(t, sim.Options{
		ID:         markup,
		Parameters: map[string]string{"p": markup},
		Script:     sim.Script{key: {{Err: errors.New(markup)}}},
	}, dag.Task{Key: key}))
	assert.Contains(t, page.getTexts("dd"), markup)
	assert.Equal(t, []string{"job: run " + markup + " failed"}, page.getTexts("head title"))
	page.clickElement(".task", key)
	assert.Equal(t, []string{markup}, page.getTexts("#panel pre"))
	page.clickElement("#tabs button", "Timeline")
	assert.Equal(t, []string{key}, page.getTexts(".row .key"))
	assert.Empty(t, page.getTexts("b"))
}
