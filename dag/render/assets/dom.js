// DOM helpers. Strings are always inserted as text nodes and never parsed as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function getElement(id) {
  return document.getElementById(id);
}

// createElement ignores children that are empty strings or undefined.
function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function createButton(className, onClick, ...children) {
  const button = createElement("button", className, ...children);
  button.addEventListener("click", onClick);
  return button;
}

// createIcon returns the icon of style, which is a pageStyle (see html_data.go).
function createIcon(style) {
  const use = document.createElementNS(SVG_NAMESPACE, "use");
  use.setAttribute("href", `#dagrun-${style.symbol}`);
  const icon = document.createElementNS(SVG_NAMESPACE, "svg");
  icon.setAttribute("class", "icon");
  icon.setAttribute("aria-label", style.label);
  icon.append(use);
  return icon;
}

// getPointerPosition returns the position of event relative to the top left corner of element.
function getPointerPosition(event, element) {
  const origin = element.getBoundingClientRect();
  return { x: event.clientX - origin.left, y: event.clientY - origin.top };
}
