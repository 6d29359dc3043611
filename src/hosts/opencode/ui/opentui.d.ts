// Both hosts supply these modules to terminal UI plugins. Installing a second copy would break their rendering.
declare module "@opentui/solid" {
  export function createElement(tag: string): unknown;
  export function insert(parent: unknown, content: () => string): void;
  export function setProp(node: unknown, name: string, value: unknown): void;
}

declare module "solid-js" {
  export function createSignal<T>(value: T): [get: () => T, set: (value: T) => void];
}
