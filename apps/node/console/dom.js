// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/**
 * @typedef {Node | string | number | false | null | undefined | Children} Child
 * @typedef {{length: number, [index: number]: Child}} Children
 * @typedef {Record<string, string | number | boolean | null | undefined | Record<string, string> |
 *   ((event: any) => unknown)>} Attributes
 */

/**
 * An HTML element. `onclick` and the like add listeners, `style` is an object, and an attribute
 * or child that is false, null or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  build(element, attributes, children);
  return element;
}

/**
 * Like h(), for SVG.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  build(element, attributes, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  append(fragment, children);
  element.replaceChildren(fragment);
}

/**
 * Has the browser download it.
 * @param {string} name
 * @param {Blob} content
 */
export function saveFile(name, content) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

let lastId = 0;

/** For labels and the like. Ids are never made from names, which may hold anything. */
export const uniqueId = () => `id${++lastId}`;

/**
 * @param {HTMLElement | SVGElement} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (typeof value === "object") {
      // The content security policy forbids the style attribute, but not its object model.
      for (const [property, text] of Object.entries(value))
        element.style.setProperty(property, text);
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  append(element, children);
}

/**
 * @param {ParentNode} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (child === false || child === null || child === undefined) return;
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else parent.append(child instanceof Node ? child : String(child));
}
