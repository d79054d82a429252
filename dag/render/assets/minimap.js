// The size limits of the minimap, in CSS pixels.
const MAX_MINIMAP_WIDTH = 220;
const MAX_MINIMAP_HEIGHT = 130;
const MIN_MINIMAP_SIZE = 24;
const MINIMAP_PIXEL_RATIO = 2;

// A Minimap is a thumbnail of the diagram that indicates the viewport.
class Minimap {
  #element;
  #viewportIndicator;
  #bounds;
  #scaleX;
  #scaleY;

  // bounds is the box of the entire diagram, and each of rectangles is a {box, color}. onNavigate receives the
  // point, in diagram coordinates, that the user presses or drags over.
  constructor(element, bounds, rectangles, onNavigate) {
    const [thumbnail, viewportIndicator] = element.children;
    const fitScale = Math.min(MAX_MINIMAP_WIDTH / bounds.width, MAX_MINIMAP_HEIGHT / bounds.height);
    const width = Math.max(bounds.width * fitScale, MIN_MINIMAP_SIZE);
    const height = Math.max(bounds.height * fitScale, MIN_MINIMAP_SIZE);
    this.#element = element;
    this.#viewportIndicator = viewportIndicator;
    this.#bounds = bounds;
    this.#scaleX = width / bounds.width;
    this.#scaleY = height / bounds.height;

    thumbnail.width = MINIMAP_PIXEL_RATIO * width;
    thumbnail.height = MINIMAP_PIXEL_RATIO * height;
    thumbnail.style.width = `${width}px`;
    thumbnail.style.height = `${height}px`;
    this.#drawRectangles(thumbnail.getContext("2d"), rectangles);

    const handlePointer = (event) => {
      const isPrimaryButtonDown = event.buttons === 1;
      if (isPrimaryButtonDown) {
        const position = getPointerPosition(event, thumbnail);
        onNavigate({ x: position.x / this.#scaleX, y: position.y / this.#scaleY });
      }
    };
    element.addEventListener("pointerdown", handlePointer);
    element.addEventListener("pointermove", handlePointer);
  }

  // setViewport moves the indicator, and hides the minimap if viewport contains the entire diagram.
  setViewport(viewport) {
    const containsWidth = viewport.x <= 0 && viewport.x + viewport.width >= this.#bounds.width;
    const containsHeight = viewport.y <= 0 && viewport.y + viewport.height >= this.#bounds.height;
    this.#element.hidden = containsWidth && containsHeight;

    const { x, y, width, height } = this.#scaleBox(viewport);
    const style = this.#viewportIndicator.style;
    style.translate = `${x}px ${y}px`;
    style.width = `${width}px`;
    style.height = `${height}px`;
  }

  #drawRectangles(context, rectangles) {
    context.scale(MINIMAP_PIXEL_RATIO, MINIMAP_PIXEL_RATIO);
    for (const { box, color } of rectangles) {
      const { x, y, width, height } = this.#scaleBox(box);
      context.fillStyle = color;
      context.fillRect(x, y, Math.max(width, 1), Math.max(height, 1));
    }
  }

  // scaleBox converts box from diagram coordinates to minimap coordinates.
  #scaleBox(box) {
    return {
      x: box.x * this.#scaleX,
      y: box.y * this.#scaleY,
      width: box.width * this.#scaleX,
      height: box.height * this.#scaleY,
    };
  }
}
