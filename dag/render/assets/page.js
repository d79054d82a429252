// The entry point. It owns the selection and the filter, and updates the graph, the timeline and the panel.

const data = JSON.parse(getElement("data").textContent); // a pageData (see html_data.go)
const tasks = data.tasks;
const childrenByTask = buildChildLists();
const searchInput = getElement("search");

const handlers = { onSelectTask: selectTask, onClearSelection: clearSelection };
const graphView = new GraphView(data, handlers);
const timelineView = data.timelines ? new TimelineView(data, handlers) : null;
const panel = new Panel(data, handlers);

let selectedIndex = null; // the index of the selected task
let stateFilter = null; // the state that is selected in the legend
let matchIndices = null; // the tasks that match the search and stateFilter; null if neither is set

function buildChildLists() {
  const childLists = tasks.map(() => []);
  tasks.forEach((task, taskIndex) => {
    for (const parentIndex of task.parents ?? []) {
      childLists[parentIndex].push(taskIndex);
    }
  });
  return childLists;
}

// traceRootCauses returns the sorted indices of a task's root causes, and the edges of the paths to them as
// [parent, child] pairs.
function traceRootCauses(startIndex) {
  const rootCauses = new Set();
  const edges = [];
  // The loop also visits the elements that it adds, so this is a breadth-first search.
  const visited = new Set([startIndex]);
  for (const taskIndex of visited) {
    for (const upstreamIndex of tasks[taskIndex].causesVia ?? []) {
      visited.add(upstreamIndex);
      edges.push([upstreamIndex, taskIndex]);
    }
    for (const causeIndex of tasks[taskIndex].directCauses ?? []) {
      rootCauses.add(causeIndex);
      edges.push([causeIndex, taskIndex]);
    }
  }
  return { rootCauses: [...rootCauses].sort((a, b) => a - b), edges };
}

function getIncidentEdges(taskIndex) {
  const inEdges = (tasks[taskIndex].parents ?? []).map((parentIndex) => [parentIndex, taskIndex]);
  const outEdges = childrenByTask[taskIndex].map((childIndex) => [taskIndex, childIndex]);
  return [...inEdges, ...outEdges];
}

// selectTask displays a task and highlights the paths to its root causes, or its neighbors if there is no such path.
function selectTask(taskIndex) {
  selectedIndex = taskIndex;
  const { rootCauses, edges } = traceRootCauses(taskIndex);
  graphView.selectTask(taskIndex, edges.length > 0 ? edges : getIncidentEdges(taskIndex));
  timelineView?.selectTask(taskIndex);
  panel.showTask(taskIndex, { rootCauses, children: childrenByTask[taskIndex], isFiltered: matchIndices !== null });
}

function clearSelection() {
  selectedIndex = null;
  graphView.highlightTasks(matchIndices);
  timelineView?.selectTask(null);
  if (matchIndices === null) {
    panel.showOverview();
  } else {
    panel.showMatches(matchIndices);
  }
}

// selectAdjacentMatch selects the next or the previous match, and wraps around at the ends.
function selectAdjacentMatch({ isBackward }) {
  const position = matchIndices.indexOf(selectedIndex);
  if (position === -1) {
    selectTask(isBackward ? matchIndices.at(-1) : matchIndices[0]);
    return;
  }
  const step = isBackward ? -1 : 1;
  selectTask(matchIndices.at((position + step) % matchIndices.length));
}

// applyFilter recomputes matchIndices from the search input and stateFilter, and clears the selection.
function applyFilter() {
  const query = searchInput.value.trim().toLowerCase();
  const getKey = (taskIndex) => tasks[taskIndex].key.toLowerCase();
  const hasState = (taskIndex) => stateFilter === null || tasks[taskIndex].state === stateFilter;
  const isMatch = (taskIndex) => getKey(taskIndex).includes(query) && hasState(taskIndex);

  matchIndices = null;
  if (query !== "" || stateFilter !== null) {
    matchIndices = [...tasks.keys()].filter(isMatch);
    // Exact matches are sorted first, because Enter selects the first match.
    const getSortKey = (taskIndex) => (getKey(taskIndex) === query ? 0 : 1);
    matchIndices.sort((a, b) => getSortKey(a) - getSortKey(b));
  }
  for (const button of getElement("legend").children) {
    button.setAttribute("aria-pressed", Number(button.dataset.state) === stateFilter);
  }
  timelineView?.filterRows(isMatch);
  clearSelection();
}

function toggleStateFilter(state) {
  stateFilter = stateFilter === state ? null : state;
  applyFilter();
}

function showTab(name) {
  const isTimeline = name === "timeline";
  getElement("timeline").hidden = !isTimeline;
  graphView.setVisible(!isTimeline);
  getElement("show-graph").setAttribute("aria-pressed", !isTimeline);
  getElement("show-timeline").setAttribute("aria-pressed", isTimeline);
  if (selectedIndex !== null) {
    selectTask(selectedIndex); // scrolls to it in the new tab
  }
}

function renderHeader() {
  getElement("name").textContent = data.name;
  getElement("headline").textContent = data.headline;
  getElement("tabs").hidden = timelineView === null;
  data.styles.forEach((style, state) => {
    if (style.taskCount === 0) {
      return;
    }
    const label = `${style.taskCount} ${style.label}`;
    const button = createButton(style.class, () => toggleStateFilter(state), createIcon(style), label);
    button.dataset.state = state;
    getElement("legend").append(button);
  });
}

function bindPageEvents() {
  getElement("show-graph").addEventListener("click", () => showTab("graph"));
  getElement("show-timeline").addEventListener("click", () => showTab("timeline"));
  searchInput.addEventListener("input", applyFilter);
  searchInput.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && matchIndices?.length > 0) {
      selectAdjacentMatch({ isBackward: event.shiftKey });
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== searchInput) {
      event.preventDefault();
      searchInput.select();
      searchInput.focus();
    } else if (event.key === "Escape") {
      searchInput.value = "";
      stateFilter = null;
      applyFilter();
    }
  });
}

renderHeader();
bindPageEvents();
applyFilter();
