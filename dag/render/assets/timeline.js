// The timeline tab. Its input is pageData.Timelines (see timeline.go).

const TIMELINE_ROW_HEIGHT = 30; // pixels; must equal the height of .row in timeline.css
const OVERSCAN_ROW_COUNT = 5; // rendered beyond each end of the viewport
const MIN_TICK_SPACING = 130; // pixels
const SECONDS_PER_DAY = 86400;
// The intervals between axis ticks, in seconds: 1, 2 and 5 times each power of ten from 1ns to 1s, then up to 12h.
const TICK_EXPONENTS = [-9, -8, -7, -6, -5, -4, -3, -2, -1, 0];
const TICK_INTERVALS = [
  ...TICK_EXPONENTS.flatMap((exponent) => [1, 2, 5].map((digit) => digit * 10 ** exponent)),
  ...[10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200],
];

// A TimelineView displays the timeline of one pass at a time. It is a virtual list: only the rows in the viewport
// have elements, so the cost of scrolling is independent of the number of tasks.
class TimelineView {
  #scroller = getElement("scroller");
  #rowContainer = getElement("rows");
  #data;
  #onSelectTask;
  #passButtons;

  #timeline;
  #criticalTasks; // the set of task indices on the critical path of #timeline
  #axisSeconds;
  #isMatch = () => true;
  #rows = []; // those of #timeline whose task index satisfies #isMatch
  #rowElements = new Map(); // by index in #rows
  #selectedIndex = null;

  // onSelectTask receives the task index of a clicked row.
  constructor(data, { onSelectTask }) {
    this.#data = data;
    this.#onSelectTask = onSelectTask;
    this.#passButtons = data.timelines.map((timeline, passIndex) =>
      createButton("", () => this.#showPass(passIndex), timeline.name),
    );
    getElement("passes").append(...this.#passButtons);
    getElement("passes").hidden = data.timelines.length < 2;

    this.#scroller.addEventListener("scroll", () => this.#renderRows());
    const resizeObserver = new ResizeObserver(() => {
      this.#renderAxis();
      this.#renderRows();
    });
    resizeObserver.observe(this.#scroller);
    this.#showPass(data.timelines.length - 1);
  }

  // filterRows displays only the rows whose task index satisfies isMatch.
  filterRows(isMatch) {
    this.#isMatch = isMatch;
    this.#rows = this.#timeline.rows.filter((row) => isMatch(row.taskIndex));
    this.#rowElements.clear();
    this.#rowContainer.replaceChildren();
    if (this.#rows.length === 0) {
      const message = this.#timeline.rows.length > 0 ? "No task that ran matches." : "No task started.";
      this.#rowContainer.append(createElement("p", "muted empty-message", message));
    }
    this.#rowContainer.style.height = `${this.#rows.length * TIMELINE_ROW_HEIGHT}px`;
    this.#renderRows();
  }

  // selectTask marks the row of taskIndex and scrolls it into view. A taskIndex of null clears the selection.
  selectTask(taskIndex) {
    this.#selectedIndex = taskIndex;
    const rowIndex = this.#rows.findIndex((row) => row.taskIndex === taskIndex);
    if (rowIndex !== -1) {
      this.#scrollToRow(rowIndex);
    }
    this.#renderRows();
  }

  #scrollToRow(rowIndex) {
    const { scrollTop, clientHeight } = this.#scroller;
    const rowTop = rowIndex * TIMELINE_ROW_HEIGHT;
    if (rowTop < scrollTop || rowTop > scrollTop + clientHeight - 2 * TIMELINE_ROW_HEIGHT) {
      this.#scroller.scrollTop = rowTop - clientHeight / 2;
    }
  }

  #showPass(passIndex) {
    this.#timeline = this.#data.timelines[passIndex];
    this.#criticalTasks = new Set(this.#timeline.criticalPath);
    this.#axisSeconds = this.#timeline.seconds || 1;
    // A bar in progress extends to the end of the axis, beyond the last known time.
    if (this.#timeline.rows.some((row) => isInProgress(row.bars.at(-1).end))) {
      this.#axisSeconds *= 1.1;
    }
    this.#passButtons.forEach((button, index) => button.setAttribute("aria-pressed", index === passIndex));
    this.#renderAxis();
    this.filterRows(this.#isMatch);
  }

  // formatPercentage returns seconds as a CSS percentage of the axis.
  #formatPercentage(seconds) {
    return `${(100 * seconds) / this.#axisSeconds}%`;
  }

  #renderAxis() {
    const maxTickCount = Math.max(2, this.#scroller.clientWidth / MIN_TICK_SPACING);
    const interval = selectTickInterval(this.#axisSeconds / maxTickCount);
    const track = createElement("div", "track");
    for (let tickIndex = 0; tickIndex * interval <= this.#axisSeconds; tickIndex++) {
      const tick = createElement("span", "tick", formatTickLabel(tickIndex * interval));
      tick.style.left = this.#formatPercentage(tickIndex * interval);
      track.append(tick);
    }
    getElement("axis").replaceChildren(track);
    this.#rowContainer.style.setProperty("--tick-interval", this.#formatPercentage(interval));
  }

  // renderRows reuses the elements of the rows that remain in the viewport, so that they keep the keyboard focus.
  #renderRows() {
    const viewportRowCount = Math.ceil(this.#scroller.clientHeight / TIMELINE_ROW_HEIGHT);
    const startIndex = Math.max(0, Math.floor(this.#scroller.scrollTop / TIMELINE_ROW_HEIGHT) - OVERSCAN_ROW_COUNT);
    const endIndex = Math.min(this.#rows.length, startIndex + viewportRowCount + 2 * OVERSCAN_ROW_COUNT);
    for (const [rowIndex, element] of this.#rowElements) {
      if (rowIndex < startIndex || rowIndex >= endIndex) {
        element.remove();
        this.#rowElements.delete(rowIndex);
      }
    }
    // Each row is inserted before its successor, so that the tab order is the row order.
    for (let rowIndex = endIndex - 1; rowIndex >= startIndex; rowIndex--) {
      if (!this.#rowElements.has(rowIndex)) {
        const element = this.#createRow(rowIndex);
        this.#rowContainer.insertBefore(element, this.#rowElements.get(rowIndex + 1) ?? null);
        this.#rowElements.set(rowIndex, element);
      }
      const isSelected = this.#rows[rowIndex].taskIndex === this.#selectedIndex;
      this.#rowElements.get(rowIndex).classList.toggle("selected", isSelected);
    }
  }

  #createRow(rowIndex) {
    const { styles, tasks } = this.#data;
    const row = this.#rows[rowIndex];
    const track = createElement("span", "track");
    row.bars.forEach((bar, barIndex) => {
      if (barIndex > 0) {
        track.append(this.#createInterval("retry-delay", row.bars[barIndex - 1].end, bar.start, "Waiting to retry"));
      }
      track.append(this.#createInterval(`bar ${styles[bar.state].class}`, bar.start, bar.end, bar.summary));
    });
    const key = createElement("span", "key", tasks[row.taskIndex].key);
    const name = createElement("span", "name", createIcon(styles[row.state]), key);
    const duration = createElement("span", "duration", row.duration);
    const element = createButton("row", () => this.#onSelectTask(row.taskIndex), name, track, duration);
    element.classList.toggle("critical", this.#criticalTasks.has(row.taskIndex));
    element.style.top = `${rowIndex * TIMELINE_ROW_HEIGHT}px`;
    return element;
  }

  #createInterval(className, startOffset, endOffset, tooltip) {
    const endSeconds = isInProgress(endOffset) ? this.#axisSeconds : endOffset;
    const element = createElement("span", className);
    element.style.left = this.#formatPercentage(startOffset);
    element.style.width = this.#formatPercentage(endSeconds - startOffset);
    element.title = tooltip;
    return element;
  }
}

// isInProgress reports whether endOffset is that of an interval that has not ended (noOffset in timeline.go).
function isInProgress(endOffset) {
  return endOffset < 0;
}

// selectTickInterval returns the smallest of TICK_INTERVALS, or number of days, that is at least minSeconds.
function selectTickInterval(minSeconds) {
  const interval = TICK_INTERVALS.find((seconds) => seconds >= minSeconds);
  return interval ?? Math.ceil(minSeconds / SECONDS_PER_DAY) * SECONDS_PER_DAY;
}

function formatTickLabel(seconds) {
  const roundValue = (value) => Number(value.toPrecision(6));
  if (seconds === 0) {
    return "0";
  }
  if (seconds < 0.001) {
    return `${roundValue(seconds * 1e6)}µs`;
  }
  if (seconds < 1) {
    return `${roundValue(seconds * 1e3)}ms`;
  }
  const parts = [
    { value: Math.floor(seconds / 3600), unit: "h" },
    { value: Math.floor(seconds / 60) % 60, unit: "m" },
    { value: roundValue(seconds % 60), unit: "s" },
  ];
  return parts
    .filter((part) => part.value !== 0)
    .map((part) => `${part.value}${part.unit}`)
    .join("");
}
