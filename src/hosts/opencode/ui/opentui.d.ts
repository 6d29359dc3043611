// Both hosts supply this module to terminal UI plugins. Installing a second copy would break their rendering.
declare module "@opentui/solid" {
  export function createElement(tag: string): unknown;
  export function insert(parent: unknown, content: () => string): void;
  export function setProp(node: unknown, name: string, value: unknown): void;
}
