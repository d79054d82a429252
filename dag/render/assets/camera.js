// Pan and zoom. A box is an {x, y, width, height} in diagram coordinates.

const CANVAS_MARGIN = 40; // pixels around a fitted box
const MIN_LEGIBLE_SCALE = 0.6;
const INITIAL_SCALE = 0.85; // for a diagram that is not legible when fitted
const MAX_FIT_SCALE = 1.15;
const MAX_SCALE = 3;
const ZOOM_STEP = 1.4;
const PAN_STEP = 80; // pixels per arrow key
const MAX_CLICK_DISTANCE = 5; // pixels; a longer movement is a drag
// The area in the bottom right corner of the canvas that the minimap may cover, in pixels.
const MINIMAP_AREA_WIDTH = 250;
const MINIMAP_AREA_HEIGHT = 160;

function clampValue(value, min, max) {
  return Math.min(Math.max(value, min), max);
}

function getCenter(box) {
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

// A Camera controls the transform of the diagram element within the canvas.
class Camera {
  #canvas;
  #diagram;
  #bounds;
  #onViewportChange;
  #offsetX = 0;
  #offsetY = 0;
  #scale = 1;
  // The function that recomputes the view after a resize, or null once the view has been moved.
  #restoreView = null;

  // bounds is the box of the entire diagram. onViewportChange receives the visible box and the scale.
  constructor(canvas, diagram, bounds, onViewportChange) {
    this.#canvas = canvas;
    this.#diagram = diagram;
    this.#bounds = bounds;
    this.#onViewportChange = onViewportChange;
    new ResizeObserver(() => this.#handleResize()).observe(canvas);
  }

  // panBy moves the diagram by a distance in pixels.
  panBy(deltaX, deltaY) {
    this.#offsetX += deltaX;
    this.#offsetY += deltaY;
    this.#restoreView = null;
    const scale = this.#scale;
    this.#diagram.setAttribute("transform", `translate(${this.#offsetX} ${this.#offsetY}) scale(${scale})`);
    const viewport = {
      x: -this.#offsetX / scale,
      y: -this.#offsetY / scale,
      width: this.#canvas.clientWidth / scale,
      height: this.#canvas.clientHeight / scale,
    };
    this.#onViewportChange(viewport, scale);
  }

  // zoomBy multiplies the scale by factor, within its limits. The canvas position anchor stays fixed.
  zoomBy(factor, anchor = { x: this.#canvas.clientWidth / 2, y: this.#canvas.clientHeight / 2 }) {
    const minScale = this.#getFitScale(this.#bounds) / 2;
    const clampedFactor = clampValue(this.#scale * factor, minScale, MAX_SCALE) / this.#scale;
    this.#scale *= clampedFactor;
    this.panBy((this.#offsetX - anchor.x) * (clampedFactor - 1), (this.#offsetY - anchor.y) * (clampedFactor - 1));
  }

  zoomIn() {
    this.zoomBy(ZOOM_STEP);
  }

  zoomOut() {
    this.zoomBy(1 / ZOOM_STEP);
  }

  // centerOn moves point, in diagram coordinates, to the center of the canvas.
  centerOn(point, scale = this.#scale) {
    this.#scale = scale;
    this.panBy(
      this.#canvas.clientWidth / 2 - point.x * scale - this.#offsetX,
      this.#canvas.clientHeight / 2 - point.y * scale - this.#offsetY,
    );
  }

  fitDiagram() {
    this.centerOn(getCenter(this.#bounds), this.#getFitScale(this.#bounds));
    this.#restoreView = () => this.fitDiagram();
  }

  // showInitialView fits the entire diagram if that is legible, and otherwise shows the area around box.
  showInitialView(box) {
    if (this.#canFitLegibly(this.#bounds)) {
      this.fitDiagram();
    } else {
      this.#centerWithinBounds(getCenter(box), INITIAL_SCALE);
    }
    this.#restoreView = () => this.showInitialView(box);
  }

  // revealBox shows preferredBox if it fits legibly, and otherwise fallbackBox. It does nothing if that box is
  // already visible and legible.
  revealBox(preferredBox, fallbackBox) {
    const box = this.#canFitLegibly(preferredBox) ? preferredBox : fallbackBox;
    if (this.#isVisible(box) && this.#scale >= MIN_LEGIBLE_SCALE) {
      return;
    }
    const scale = Math.min(this.#getFitScale(box), Math.max(this.#scale, 1));
    if (scale > this.#getFitScale(this.#bounds)) {
      this.centerOn(getCenter(box), scale);
    } else {
      this.#centerWithinBounds(getCenter(box), scale);
    }
  }

  #handleResize() {
    if (this.#restoreView) {
      this.#restoreView();
    } else {
      this.panBy(0, 0); // reports the new viewport
    }
  }

  // getFitScale returns the scale at which box fills the canvas.
  #getFitScale(box) {
    const availableWidth = Math.max(this.#canvas.clientWidth - 2 * CANVAS_MARGIN, CANVAS_MARGIN);
    const availableHeight = Math.max(this.#canvas.clientHeight - 2 * CANVAS_MARGIN, CANVAS_MARGIN);
    return Math.min(MAX_FIT_SCALE, availableWidth / box.width, availableHeight / box.height);
  }

  #canFitLegibly(box) {
    return this.#getFitScale(box) >= MIN_LEGIBLE_SCALE;
  }

  // isVisible reports whether box is entirely inside the canvas and not covered by the minimap.
  #isVisible(box) {
    const left = this.#offsetX + box.x * this.#scale;
    const top = this.#offsetY + box.y * this.#scale;
    const right = this.#canvas.clientWidth - left - box.width * this.#scale;
    const bottom = this.#canvas.clientHeight - top - box.height * this.#scale;
    const hasMinimap = this.#scale > this.#getFitScale(this.#bounds);
    const isCovered = hasMinimap && right < MINIMAP_AREA_WIDTH && bottom < MINIMAP_AREA_HEIGHT;
    return Math.min(left, top, right, bottom) >= 0 && !isCovered;
  }

  // centerWithinBounds is centerOn, adjusted so that the viewport does not extend beyond the diagram and its margin.
  #centerWithinBounds(point, scale) {
    const clampCenter = (center, diagramSize, canvasSize) => {
      const halfViewportSize = (canvasSize / 2 - CANVAS_MARGIN) / scale;
      if (diagramSize < 2 * halfViewportSize) {
        return diagramSize / 2;
      }
      return clampValue(center, halfViewportSize, diagramSize - halfViewportSize);
    };
    const x = clampCenter(point.x, this.#bounds.width, this.#canvas.clientWidth);
    const y = clampCenter(point.y, this.#bounds.height, this.#canvas.clientHeight);
    this.centerOn({ x, y }, scale);
  }
}

function getDistance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

// bindPointerEvents pans on a drag and zooms on a pinch. For a press that is neither, it calls onClick with the
// pressed element.
function bindPointerEvents(canvas, camera, onClick) {
  const positionByPointer = new Map();
  let pressedElement = null; // null during a pinch
  let dragDistance = 0;

  canvas.addEventListener("pointerdown", (event) => {
    const isPrimaryButton = event.button === 0;
    if (!isPrimaryButton) {
      return;
    }
    pressedElement = positionByPointer.size === 0 ? event.target : null;
    dragDistance = 0;
    positionByPointer.set(event.pointerId, getPointerPosition(event, canvas));
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const previous = positionByPointer.get(event.pointerId);
    if (!previous) {
      return;
    }
    const current = getPointerPosition(event, canvas);
    positionByPointer.set(event.pointerId, current);
    dragDistance += getDistance(current, previous);
    const otherPointer = [...positionByPointer.values()].find((position) => position !== current);
    if (!otherPointer) {
      camera.panBy(current.x - previous.x, current.y - previous.y);
      return;
    }
    const currentDistance = getDistance(current, otherPointer) || 1;
    const previousDistance = getDistance(previous, otherPointer) || 1;
    camera.zoomBy(currentDistance / previousDistance, otherPointer);
  });
  canvas.addEventListener("pointerup", (event) => {
    const wasPressed = positionByPointer.delete(event.pointerId);
    if (wasPressed && pressedElement && dragDistance < MAX_CLICK_DISTANCE) {
      onClick(pressedElement);
    }
  });
  canvas.addEventListener("pointercancel", (event) => positionByPointer.delete(event.pointerId));
}

function bindWheelEvents(canvas, camera) {
  const pixelsPerLine = 30;
  const pinchMultiplier = 5;
  const maxDelta = 150;
  const zoomDivisor = 500;

  function handleWheel(event) {
    event.preventDefault();
    let delta = event.deltaY;
    if (event.deltaMode !== WheelEvent.DOM_DELTA_PIXEL) {
      delta *= pixelsPerLine;
    }
    // Browsers report a touchpad pinch as wheel events with ctrlKey and a small deltaY.
    if (event.ctrlKey) {
      delta *= pinchMultiplier;
    }
    const factor = Math.exp(-clampValue(delta, -maxDelta, maxDelta) / zoomDivisor);
    camera.zoomBy(factor, getPointerPosition(event, canvas));
  }
  canvas.addEventListener("wheel", handleWheel, { passive: false });
}

function bindKeyEvents(canvas, camera) {
  const actionByKey = {
    ArrowLeft: () => camera.panBy(PAN_STEP, 0),
    ArrowRight: () => camera.panBy(-PAN_STEP, 0),
    ArrowUp: () => camera.panBy(0, PAN_STEP),
    ArrowDown: () => camera.panBy(0, -PAN_STEP),
    "+": () => camera.zoomIn(),
    "=": () => camera.zoomIn(),
    "-": () => camera.zoomOut(),
    0: () => camera.fitDiagram(),
  };
  canvas.addEventListener("keydown", (event) => {
    const action = actionByKey[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    event.preventDefault();
    action();
  });
}
