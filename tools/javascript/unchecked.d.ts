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
}

declare const record: {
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
  search: string;
  order: string;
  view: string;
  overlay: string;
  page: number;
};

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
