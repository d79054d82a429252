// The side panel.

// The number of items that a section displays initially, and the number that "Show more" adds.
const FIRST_PAGE_SIZE = 20;
const NEXT_PAGE_SIZE = 200;

// A Panel displays the overview, the search results, or the details of one task.
class Panel {
  #element = getElement("panel");
  #data;
  #onSelectTask;
  #onClearSelection;

  // onSelectTask receives the task index of a clicked link. onClearSelection is called by the back button.
  constructor(data, { onSelectTask, onClearSelection }) {
    this.#data = data;
    this.#onSelectTask = onSelectTask;
    this.#onClearSelection = onClearSelection;
  }

  showOverview() {
    const { rootCauses, properties, parameters, timelines, tasks } = this.#data;
    const taskSection = timelines
      ? this.#createTaskSection("Critical path", timelines.at(-1).criticalPath)
      : this.#createTaskSection("Tasks", [...tasks.keys()]);
    this.#setContent([
      ...this.#createRootCauseSection(rootCauses),
      ...createSection("Run", properties && [properties], createPropertyList),
      ...createSection("Parameters", parameters, (parameter) => createPropertyList([parameter])),
      ...taskSection,
      createElement("h3", "", "Navigation"),
      createElement("p", "muted", "Select a task to see the reason for its state. Drag to pan, and scroll to zoom."),
    ]);
  }

  showMatches(taskIndices) {
    if (taskIndices.length === 0) {
      this.#setContent([createElement("p", "muted", "No task matches.")]);
      return;
    }
    this.#setContent(this.#createTaskSection("Matches", taskIndices));
  }

  // showTask displays a task. rootCauses and children are task indices.
  showTask(taskIndex, { rootCauses, children, isFiltered }) {
    const task = this.#data.tasks[taskIndex];
    this.#setContent([
      createButton("back", this.#onClearSelection, isFiltered ? "← Matches" : "← Overview"),
      createElement("h2", "", this.#createStateIcon(task.state), createElement("span", "", task.key)),
      createElement("p", "muted", task.caption),
      ...this.#createTaskDetails(task, rootCauses),
      ...this.#createTaskSection("Depends on", task.parents),
      ...this.#createTaskSection("Leads to", children),
    ]);
  }

  // setContent replaces the panel's content. If the panel had the keyboard focus, it keeps it.
  #setContent(elements) {
    const hadFocus = this.#element.contains(document.activeElement);
    this.#element.replaceChildren(...elements);
    this.#element.scrollTop = 0;
    if (hadFocus) {
      this.#element.querySelector("button")?.focus();
    }
  }

  #createStateIcon(state) {
    return createIcon(this.#data.styles[state]);
  }

  #createTaskDetails(task, rootCauses = []) {
    // The states are numbered in legend order, which starts with the failures.
    const iterations = task.iterations?.toSorted((a, b) => a.state - b.state);
    return [
      createElement("p", `explanation ${this.#data.styles[task.state].class}`, task.explanation),
      createPropertyList(task.properties ?? []),
      ...this.#createRootCauseSection(rootCauses),
      ...createSection("Error", task.error && [task.error], createErrorBlock),
      ...createSection("Attempts", task.attempts, (attempt) => this.#createAttempt(attempt)),
      ...createSection("Iterations", iterations, (iteration) => this.#createNestedTask(iteration)),
      ...createSection("Child run", task.childTasks, (childTask) => this.#createNestedTask(childTask)),
    ];
  }

  #createAttempt(attempt) {
    const entry = createElement("div", "entry", this.#createStateIcon(attempt.state), attempt.summary);
    return attempt.error ? [entry, createErrorBlock(attempt.error)] : [entry];
  }

  // createNestedTask returns a collapsed entry for an iteration or a task of a child run. Its details are created
  // when it is first expanded.
  #createNestedTask(task) {
    const summary = createElement("summary", "entry", ...this.#createEntryContent(task, task.caption));
    const details = createElement("details", "", summary);
    const appendDetails = () => details.append(createElement("div", "", ...this.#createTaskDetails(task)));
    details.addEventListener("toggle", appendDetails, { once: true });
    return details;
  }

  #createTaskSection(title, taskIndices) {
    return createSection(title, taskIndices, (taskIndex) =>
      this.#createTaskLink(taskIndex, this.#data.tasks[taskIndex].caption),
    );
  }

  #createRootCauseSection(taskIndices) {
    return createSection("Root causes", taskIndices, (taskIndex) => {
      // An explanation starts with the key and a space, and the link already displays the key.
      const { key, explanation } = this.#data.tasks[taskIndex];
      return this.#createTaskLink(taskIndex, explanation.slice(key.length + 1));
    });
  }

  #createTaskLink(taskIndex, subtitle) {
    const content = this.#createEntryContent(this.#data.tasks[taskIndex], subtitle);
    return createButton("entry", () => this.#onSelectTask(taskIndex), ...content);
  }

  #createEntryContent(task, subtitle) {
    const lines = [createElement("span", "key", task.key), createElement("span", "muted", subtitle)];
    return [this.#createStateIcon(task.state), createElement("span", "", ...lines)];
  }
}

// createSection returns a heading, a paginated list of items and its "Show more" button, or no elements if items
// is empty or undefined. createItem returns an element, or an array of elements, for one item.
function createSection(title, items, createItem) {
  if (!items?.length) {
    return [];
  }
  const heading = createElement("h3", "", items.length > 1 ? `${title} (${items.length})` : title);
  const list = createElement("div", "list");
  list.dataset.section = title;
  const showMoreButton = createButton("show-more", () => appendPage(NEXT_PAGE_SIZE));
  let displayedCount = 0;

  function appendPage(pageSize) {
    const page = items.slice(displayedCount, displayedCount + pageSize);
    displayedCount += page.length;
    list.append(...page.flatMap((item) => createItem(item)));
    showMoreButton.textContent = `Show more (${items.length - displayedCount} left)`;
    showMoreButton.hidden = displayedCount === items.length;
  }
  appendPage(FIRST_PAGE_SIZE);
  return [heading, list, showMoreButton];
}

function createPropertyList(properties) {
  const list = createElement("dl", "");
  for (const [name, value] of properties) {
    list.append(createElement("dt", "", name), createElement("dd", "", value));
  }
  return list;
}

function createErrorBlock(message) {
  return createElement("pre", "", message);
}
