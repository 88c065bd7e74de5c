// Types for what the unchecked scripts declare, where inference gets them wrong. This file is read first, so it wins.

/** Mirrors `SampleColumn` in reportgen/core/page.py, with its defaults filled in. */
interface SampleColumn {
  id: string;
  name: string;
  kind: "number" | "category" | "tags";
  origin: "dataset" | "metadata" | "image" | "model" | "estimated";
  values: (number | null)[];
  unit: string;
  levels: string[];
  codes: number[];
  colours: string[];
  members: number[][];
  edges?: number[];
  level_ids?: string[];
  unknown?: number[];
}

type Region = number[]; // x, y, width, height

/** Mirrors `Panel` in reportgen/core/sections.py. Scripts add `object`, and the classes to mark as `subjects`. */
interface Panel {
  sample: number;
  focus?: Region | null;
  layer?: string;
  caption?: string;
  heat?: number[][];
  object?: number;
  subjects?: string[];
  pair?: string[];
  marked?: Region[];
}

/** Mirrors `Shape` in reportgen/core/page.py: role, name, points, score, matched, error, truth, joints, bones. */
type Shape = [string, string, number[], (number | null)?, (boolean | null)?, string?, string?, number[]?, number[]?];

interface Item {
  panels: Panel[];
  caption?: string;
  note?: string;
  states_outcome?: boolean;
}

/** Mirrors `ObjectTable` in reportgen/core/objects.py. */
interface ObjectTable {
  classes: string[];
  errors: { id: string; name: string }[];
  sample: number[];
  label: number[];
  outcome: number[];
  score: (number | null)[];
  x: number[];
  y: number[];
  width: number[];
  height: number[];
  error: number[];
  near_score: (number | null)[];
  rival: number[];
  traits: { id: string; name: string; levels: string[]; codes: number[] }[];
  floor?: number;
}

/** Mirrors `FlipTable` in reportgen/core/objects.py. */
interface FlipTable {
  kinds: { id: string; name: string; noun: string; better: boolean }[];
  classes: string[];
  kind: number[];
  sample: number[];
  label: number[];
  region: (Region | null)[];
  caption: string[];
}

/** What a pick stands for. `samples` and `objects` are in their own order, unless that is `unranked`. */
interface Picked {
  label: string;
  samples?: number[];
  objects?: number[];
  unranked?: boolean;
  scored?: boolean; // only of the headline split
  query?: object; // `Objects` or `Flips` in reportgen/core/sections.py
  subjects?: string[]; // classes to mark
  pair?: string[]; // a mix-up to mark: the labelled class and the predicted
}

declare const UNCHOSEN: Record<string, any>;
declare const LIGHTBOX_ACTIONS: ((panel: Panel) => HTMLElement | null)[];

declare const record: {
  objects: ObjectTable; // null where the task has none
  flips: FlipTable; // null except in a diff
  unscored: number[];
  scoredName: string;
  page: any;
  keys: string[];
  everything: number[];
  noun: string;
  orderBy: string;
  columns: SampleColumn[];
  pictures: Map<number, any[]>;
  drawings: Map<number, any[]>;
};

declare const state: {
  step: number;
  pick: string;
  columns: string[];
  levels: string[];
  facets: string[];
  search: string;
  order: string;
  view: string;
  overlay: string;
  page: number;
  [added: string]: any;
};

declare const drawingOf: (panel: Panel) => any;
declare const rectangle: (region: Region) => object;
declare const subjectsOf: (panel: Panel, shapes: Shape[]) => Shape[];
declare const shapeElement: (shape: Shape, margin: number, outcome: string) => SVGElement;
declare const shapeName: (shape: Shape) => string;
declare const shortName: (shape: Shape) => string;
declare const isWrongArea: (shape: Shape) => boolean;
declare const all: (selector: string, root?: ParentNode) => HTMLElement[];
declare const html: <Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes?: object,
  ...children: unknown[]
) => HTMLElementTagNameMap[Tag];
declare const svg: <Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes?: object,
  ...children: unknown[]
) => SVGElementTagNameMap[Tag];
declare const vegaEmbed: (element: HTMLElement, spec: object, options?: object) => Promise<{ view: any }>;
