// One large picture that zooms and pans, with its shapes named.

const MOST_ZOOM = 40;
const MOST_NAMED = 150;
const ERRORS_FIRST = ["missed", "false", "area", "found", "label", "prediction"];

/**
 * Further things to draw between a picture and its shapes. Each is given the panel and what the reader asked to see.
 * @type {((panel: Panel, show: string) => SVGElement | null | undefined)[]}
 */
const PICTURE_LAYERS = [
  (panel) => panel.heat && heatImage(panel.heat, wholeOf(panel.sample)),
  (panel, show) => {
    const mask = maskFor(panel, show);
    return mask && maskImage(mask, wholeOf(panel.sample));
  },
];

class Viewer {
  /**
   * @param {Panel} panel
   * @param {string} show "" for every shape, or "label", "prediction" or "none".
   * @param {(view: Region) => void} onMove Asks for another view, which the pictures beside this one share.
   */
  constructor(panel, show, onMove) {
    this.panel = panel;
    this.show = show;
    this.onMove = onMove;
    this.whole = wholeOf(panel.sample);
    this.view = this.whole;
    /** @type {Shape[]} */
    const every = shapesOf(panel);
    this.shapes = maskFor(panel, show) ? [] : every.filter(([kind]) => !show || kind === show);
    this.subjects = new Set(subjectsOf(panel, this.shapes));
    /** @type {Shape | null} */
    this.pointed = null;
    /** @type {Map<Shape, SVGElement>} */
    this.drawn = new Map();
    this.outlines = svg("g", { class: `shapes ${show ? "filled" : ""}` });
    this.names = svg("g", { class: "names" });
    const layers = PICTURE_LAYERS.map((layer) => layer(panel, show));
    const dimmed = panel.focus && !show ? spotlight(panel.focus, this.whole, 0) : null;
    const label = `${record.keys[panel.sample]}. Plus and minus zoom, and Shift with an arrow key moves it.`;
    const attributes = { class: "picture", tabindex: 0, role: "img", "aria-label": label };
    this.element = svg("svg", attributes, this.pixels(), layers, dimmed, this.outlines, this.names);
    this.followThreshold();
    this.connect();
    onWidth(this.element, () => this.setView(this.view));
  }

  /** Every stored picture of the sample, the sharpest on top. */
  pixels() {
    const sharpness = (/** @type {any} */ picture) => picture.width_px / picture.region[2];
    const pictures = (record.pictures.get(this.panel.sample) ?? []).toSorted((a, b) => sharpness(a) - sharpness(b));
    const image = (/** @type {any} */ picture) =>
      svg("image", { ...rectangle(picture.region), href: pictureAddress(picture), preserveAspectRatio: "none" });
    return [svg("rect", { ...rectangle(this.whole), class: "ground" }), ...pictures.map(image)];
  }

  /** The shapes that show at the threshold: those in question first, then errors. */
  showing() {
    const rank = (/** @type {Shape} */ shape) =>
      ERRORS_FIRST.indexOf(outcomeOf(shape, true)) + (this.subjects.has(shape) ? 0 : ERRORS_FIRST.length);
    return this.shapes.filter((shape) => outcomeOf(shape, true)).sort((a, b) => rank(a) - rank(b));
  }

  followThreshold() {
    const element = (/** @type {Shape} */ shape) => {
      const group = shapeElement(shape, 0, outcomeOf(shape, true));
      group.classList.toggle("aside", !this.subjects.has(shape));
      return group;
    };
    this.drawn = new Map(this.showing().map((shape) => [shape, element(shape)]));
    fill(this.outlines, [...this.drawn.values()].reverse());
    this.drawNames();
  }

  /** The part of the image in sight, which the element's own proportions widen, and its units per screen pixel. */
  inSight() {
    const { width, height } = this.element.getBoundingClientRect();
    const unit = Math.max(this.view[2] / (width || 1), this.view[3] / (height || 1));
    const [x, y] = [0, 1].map((axis) => this.view[axis] + (this.view[axis + 2] - [width, height][axis] * unit) / 2);
    return { region: [x, y, width * unit, height * unit], unit };
  }

  drawNames() {
    const { region, unit } = this.inSight();
    // A found label's name gives its match's score, so the match needs none beside it.
    const isTold = (/** @type {Shape} */ shape) => !this.show && shape[0] === "prediction" && shape[4] === true;
    const inSight = [...this.drawn.keys()].filter((shape) => !isTold(shape) && overlap(boundsOf(shape[2]), region));
    const named = [...new Set([...(this.pointed ? [this.pointed] : []), ...inSight.slice(0, MOST_NAMED)])];
    const wanted = named.map((shape) => ({
      box: boundsOf(shape[2]).map((/** @type {number} */ px, /** @type {number} */ at) =>
        at < 2 ? (px - region[at]) / unit : px / unit,
      ),
      text: shape === this.pointed || isWrongArea(shape) ? shapeName(shape) : shortName(shape),
      prefersBelow: shape[0] === "prediction",
    }));
    const texts = placeNames(wanted, [region[2] / unit, region[3] / unit]).map((spot, at) => {
      if (!spot) return null;
      const place = { x: region[0] + (spot[0] + 2) * unit, y: region[1] + (spot[1] + 12) * unit };
      const stress = named[at] === this.pointed ? "pointed" : this.subjects.has(named[at]) ? "" : "aside";
      return svg("text", { ...place, class: `${outcomeOf(named[at], true)} ${stress}` }, wanted[at].text);
    });
    furnish(this.names, { "font-size": 12 * unit, "stroke-width": 3 * unit }, texts);
  }

  /** @param {Region} view */
  setView(view) {
    this.view = view;
    // The element's proportions bring more into sight, and that should be the image rather than its margin.
    const { region } = this.inSight();
    const shifted = [0, 1].map((axis) => {
      const spare = this.whole[axis + 2] - region[axis + 2];
      const start =
        spare < 0 ? this.whole[axis] + spare / 2 : clamp(region[axis], this.whole[axis], this.whole[axis] + spare);
      return view[axis] + start - region[axis];
    });
    this.view = [...shifted, view[2], view[3]];
    this.element.setAttribute("viewBox", this.view.join(" "));
    this.drawNames();
  }

  /** @param {Shape | null} shape */
  point(shape) {
    if (shape === this.pointed) return;
    if (this.pointed) this.drawn.get(this.pointed)?.classList.remove("pointed");
    if (shape) this.drawn.get(shape)?.classList.add("pointed");
    this.pointed = shape;
    this.drawNames();
  }

  /**
   * The view keeps within the image, so that no move leaves it blank.
   * @param {Region} view
   */
  moveTo([x, y, width, height]) {
    const size = [Math.min(width, this.whole[2]), Math.min(height, this.whole[3])];
    const corner = [x + (width - size[0]) / 2, y + (height - size[1]) / 2];
    const within = corner.map((px, axis) =>
      clamp(px, this.whole[axis], this.whole[axis] + this.whole[axis + 2] - size[axis]),
    );
    this.onMove([...within, ...size]);
  }

  /**
   * @param {number} factor
   * @param {number[]} [anchor] The point that stays put; by default the middle.
   */
  zoomBy(factor, anchor) {
    const [x, y, width, height] = this.view;
    const narrowest = Math.min(Math.max(this.whole[2], this.whole[3]) / MOST_ZOOM, 32);
    const by = Math.min(factor, Math.max(Math.max(width, height) / narrowest, 1));
    const [stillX, stillY] = anchor ?? [x + width / 2, y + height / 2];
    this.moveTo([stillX - (stillX - x) / by, stillY - (stillY - y) / by, width / by, height / by]);
  }

  /**
   * @param {number} right In screen pixels.
   * @param {number} down
   */
  panBy(right, down) {
    const [{ unit }, [x, y, width, height]] = [this.inSight(), this.view];
    this.moveTo([x + right * unit, y + down * unit, width, height]);
  }

  /** @param {{ clientX: number, clientY: number }} event */
  under({ clientX, clientY }) {
    const [{ left, top }, { region, unit }] = [this.element.getBoundingClientRect(), this.inSight()];
    return [region[0] + (clientX - left) * unit, region[1] + (clientY - top) * unit];
  }

  /**
   * The smallest shape at the pointer, with some slack for tiny ones.
   * @param {PointerEvent} event
   */
  shapeAt(event) {
    const [[x, y], slack] = [this.under(event), 4 * this.inSight().unit];
    const near = [x - slack, y - slack, 2 * slack, 2 * slack];
    const hit = [...this.drawn.keys()].filter((shape) => overlap(boundsOf(shape[2]), near));
    return hit.sort((a, b) => area(boundsOf(a[2])) - area(boundsOf(b[2])))[0] ?? null;
  }

  connect() {
    const { element } = this;
    /** @type {Map<number, PointerEvent>} */
    const held = new Map();
    const apart = (/** @type {PointerEvent} */ a, /** @type {PointerEvent} */ b) =>
      Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    element.onpointerdown = (event) => {
      element.setPointerCapture(event.pointerId);
      held.set(event.pointerId, event);
      this.point(this.shapeAt(event));
    };
    element.onpointermove = (event) => {
      const before = held.get(event.pointerId);
      if (!before) return this.point(this.shapeAt(event));
      held.set(event.pointerId, event);
      const other = [...held.values()].find((one) => one !== event);
      if (other) this.zoomBy(apart(event, other) / apart(before, other), this.under(other));
      else this.panBy(before.clientX - event.clientX, before.clientY - event.clientY);
    };
    element.onpointerup = element.onpointercancel = (event) => held.delete(event.pointerId);
    element.onpointerleave = (event) => event.pointerType === "mouse" && this.point(null);
    element.ondblclick = (event) => this.zoomBy(2, this.under(event));
    element.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -60, 60) / 200), this.under(event));
    };
  }
}
