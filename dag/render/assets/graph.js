// The graph tab. Its SVG elements are written by drawDiagram in svg_diagram.go.

const CULLING_MARGIN = 30; // around the box of an element, in diagram coordinates
const MIN_DETAIL_SCALE = 0.25; // at a smaller scale, a culled diagram omits text, icons and edges

// A GraphView displays the diagram, and highlights tasks and edges in it.
class GraphView {
  #diagram = getElement("diagram");
  #taskElements = []; // by task index
  #taskBoxes; // by task index
  // Maps "source target", which are node indices, to the edge's path followed by its label, if it has one.
  #edgeElements = new Map();
  #camera;

  // onSelectTask receives the index of a clicked task. onClearSelection is called for a click elsewhere.
  constructor(data, { onSelectTask, onClearSelection }) {
    this.#indexElements();
    const canvas = getElement("canvas");
    const bounds = { x: 0, y: 0, width: data.width, height: data.height };
    const rectangles = data.tasks.map((task, taskIndex) => ({
      box: this.#taskBoxes[taskIndex],
      color: getMinimapColor(data.styles[task.state]),
    }));
    const minimap = new Minimap(getElement("minimap"), bounds, rectangles, (point) => this.#camera.centerOn(point));
    const cullElements = this.#diagram.classList.contains("culled") ? this.#createCuller() : null;
    this.#camera = new Camera(canvas, this.#diagram, bounds, (viewport, scale) => {
      minimap.setViewport(viewport);
      cullElements?.(viewport, scale);
    });

    bindPointerEvents(canvas, this.#camera, (target) => {
      const taskElement = target.closest(".task");
      if (taskElement) {
        onSelectTask(Number(taskElement.dataset.task));
      } else {
        onClearSelection();
      }
    });
    bindWheelEvents(canvas, this.#camera);
    bindKeyEvents(canvas, this.#camera);
    getElement("zoom-in").addEventListener("click", () => this.#camera.zoomIn());
    getElement("zoom-out").addEventListener("click", () => this.#camera.zoomOut());
    getElement("zoom-fit").addEventListener("click", () => this.#camera.fitDiagram());

    const initialTaskIndex = data.rootCauses?.[0] ?? data.tasks.findIndex((task) => !task.parents);
    this.#camera.showInitialView(this.#taskBoxes[initialTaskIndex]);
  }

  // setVisible uses the visibility property, so that the hidden graph keeps its size and its symbols, which all
  // icons on the page use.
  setVisible(isVisible) {
    getElement("graph").style.visibility = isVisible ? "" : "hidden";
  }

  // highlightTasks dims everything except taskIndices and edges, which are [parent, child] pairs of task indices.
  // If taskIndices is null, nothing is dimmed.
  highlightTasks(taskIndices, edges = []) {
    for (const element of this.#diagram.querySelectorAll(".highlighted, .selected")) {
      element.classList.remove("highlighted", "selected");
    }
    this.#diagram.classList.toggle("dimmed", taskIndices !== null);
    for (const taskIndex of taskIndices ?? []) {
      this.#taskElements[taskIndex].classList.add("highlighted");
    }
    for (const [parentIndex, childIndex] of edges) {
      const source = this.#taskElements[parentIndex].dataset.node;
      const target = this.#taskElements[childIndex].dataset.node;
      for (const element of this.#edgeElements.get(`${source} ${target}`) ?? []) {
        element.classList.add("highlighted");
      }
    }
  }

  // selectTask marks a task as selected and highlights edges and their endpoints. If the graph is visible, it also
  // moves the camera to them.
  selectTask(taskIndex, edges) {
    const relatedIndices = [taskIndex, ...edges.flat()];
    this.highlightTasks(relatedIndices, edges);
    this.#taskElements[taskIndex].classList.add("selected");
    if (getElement("graph").style.visibility !== "hidden") {
      const relatedBox = getBoundingBox(relatedIndices.map((index) => this.#taskBoxes[index]));
      this.#camera.revealBox(relatedBox, this.#taskBoxes[taskIndex]);
    }
  }

  #indexElements() {
    for (const element of this.#diagram.querySelectorAll(".task")) {
      this.#taskElements[element.dataset.task] = element;
    }
    this.#taskBoxes = this.#taskElements.map(parseTaskBox);
    for (const element of this.#diagram.querySelectorAll("[data-edge]")) {
      const elements = this.#edgeElements.get(element.dataset.edge) ?? [];
      elements.push(element);
      this.#edgeElements.set(element.dataset.edge, elements);
    }
  }

  // createCuller returns a function that displays only the elements in a viewport.
  #createCuller() {
    const items = this.#taskElements.map((element, taskIndex) => ({
      element,
      box: this.#taskBoxes[taskIndex],
      isInViewport: false,
    }));
    for (const elements of this.#edgeElements.values()) {
      const box = parsePathBox(elements[0]);
      for (const element of elements) {
        items.push({ element, box, isInViewport: false });
      }
    }
    return (viewport, scale) => {
      this.#diagram.classList.toggle("low-detail", scale < MIN_DETAIL_SCALE);
      for (const item of items) {
        const isInViewport = hasOverlap(item.box, viewport, CULLING_MARGIN);
        if (isInViewport !== item.isInViewport) {
          item.isInViewport = isInViewport;
          item.element.classList.toggle("in-viewport", isInViewport);
        }
      }
    };
  }
}

// getMinimapColor returns an opaque color for failures, and a translucent one for other states.
function getMinimapColor(style) {
  const translucentAlpha = "70";
  return style.isFailure ? style.strokeColor : style.strokeColor + translucentAlpha;
}

// parseTaskBox and parsePathBox read attributes, because getBBox does not measure an element that is culled.
function parseTaskBox(taskElement) {
  const [x, y] = taskElement.getAttribute("transform").match(/\d+/g).map(Number);
  const rect = taskElement.querySelector(".box");
  return { x, y, width: Number(rect.getAttribute("width")), height: Number(rect.getAttribute("height")) };
}

function parsePathBox(pathElement) {
  const horizontalLines = pathElement.getAttribute("d").matchAll(/(\d+) (\d+)H(\d+)/g);
  const boxes = Array.from(horizontalLines, (match) => {
    const [startX, y, endX] = match.slice(1).map(Number);
    return { x: Math.min(startX, endX), y, width: Math.abs(endX - startX), height: 0 };
  });
  return getBoundingBox(boxes);
}

function getBoundingBox(boxes) {
  let left = Infinity;
  let top = Infinity;
  let right = -Infinity;
  let bottom = -Infinity;
  for (const box of boxes) {
    left = Math.min(left, box.x);
    top = Math.min(top, box.y);
    right = Math.max(right, box.x + box.width);
    bottom = Math.max(bottom, box.y + box.height);
  }
  return { x: left, y: top, width: right - left, height: bottom - top };
}

// hasOverlap reports whether box a, extended by margin on all sides, intersects box b.
function hasOverlap(a, b, margin) {
  const hasHorizontalOverlap = a.x - margin < b.x + b.width && b.x < a.x + a.width + margin;
  const hasVerticalOverlap = a.y - margin < b.y + b.height && b.y < a.y + a.height + margin;
  return hasHorizontalOverlap && hasVerticalOverlap;
}
