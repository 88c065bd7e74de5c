// The map, on a canvas: at 50,000 points Vega takes too long to recolour and zoom it.

const MAP_MARGIN_PX = 34;
const WEAK_COLOUR = "#e0402a";

// The map of samples and the map of objects each keep their own view in the address.
const MAP_STATES = {
  samples: { overlay: "overlay", view: "mapView", dots: "mapDots" },
  objects: { overlay: "objectOverlay", view: "objectMapView", dots: "objectMapDots" },
};
for (const name of Object.values(MAP_STATES).flatMap(Object.values)) addToState(name, "");

class SampleMap {
  constructor(root) {
    this.root = root;
    this.path = root.dataset.map;
    this.block = blockAt(this.path);
    this.fields = MAP_STATES[this.block.objects ? "objects" : "samples"];
    this.canvases = all("canvas", root);
    const { layouts } = this.block;
    this.extents = ["x", "y"].map((axis) => extent(layouts.flatMap((layout) => layout[axis])));
    this.names = all(".names", root).map((layer, at) => new MapNames(this.path, this.block, layouts[at], layer));
    this.pictures = layouts.map((layout) => new MapPictures(this.block, layout, () => this.redraw()));
    this.shownPictures = layouts.map(() => []);
    this.tool = "select";
    watch([this.fields.view], () => this.readView());
    this.connectOverlays();
    this.connectToolbar();
    this.canvases.forEach((canvas, at) => this.connectCanvas(canvas, at));
    watchInView(root, [...SELECTING, "step"], () => this.showSelection());
  }

  readView() {
    const [zoom, ...centre] = state[this.fields.view].split("_").map(Number);
    const isGiven = zoom > 0 && centre.length === 2 && centre.every(Number.isFinite);
    this.zoom = isGiven ? zoom : 1;
    this.centre = isGiven ? centre : this.extents.map(([low, high]) => (low + high) / 2);
    this.redraw();
  }

  setView(zoom, centre) {
    const within = centre.map((value, axis) => clamp(value, ...this.extents[axis]));
    choose({ [this.fields.view]: [+zoom.toPrecision(5), ...within.map((value) => +value.toPrecision(9))].join("_") });
  }

  /** Pixels per unit of the layout, the same both ways. */
  scale(canvas) {
    const [width, height] = this.size(canvas);
    const margin = Math.min(MAP_MARGIN_PX, width / 16);
    const fitting = (size, [low, high]) => (size - 2 * margin) / (high - low || 1);
    return this.zoom * Math.min(fitting(width, this.extents[0]), fitting(height, this.extents[1]));
  }

  size(canvas) {
    return [canvas.clientWidth || 720, canvas.clientHeight || 480];
  }

  /** The layout's coordinates under the pointer. */
  under(canvas, { offsetX, offsetY }) {
    const [[width, height], scale] = [this.size(canvas), this.scale(canvas)];
    return [this.centre[0] + (offsetX - width / 2) / scale, this.centre[1] - (offsetY - height / 2) / scale];
  }

  nearest(layout, [toX, toY], reach = Infinity) {
    const { x, y } = this.block.layouts[layout];
    let [best, least] = [null, reach ** 2];
    for (let at = 0; at < x.length; at++) {
      const distance = (x[at] - toX) ** 2 + (y[at] - toY) ** 2;
      if (distance < least) [best, least] = [at, distance];
    }
    return best;
  }

  /** The point under the pointer: that of a picture, or else a dot within reach. */
  pointAt(canvas, layout, event) {
    const hit = this.shownPictures[layout].find(({ place }) => overlap(place, [event.offsetX, event.offsetY, 1, 1]));
    return hit?.point ?? this.nearest(layout, this.under(canvas, event), 12 / this.scale(canvas));
  }

  zoomAround(factor, anchor) {
    const zoom = clamp(this.zoom * factor, 0.5, 500);
    const centre = this.centre.map((value, axis) => anchor[axis] + ((value - anchor[axis]) * this.zoom) / zoom);
    this.setView(zoom, centre);
  }

  /** With no pointer to say where, zooming in heads for the fullest part of the view: its middle may be empty. */
  zoomBy(factor) {
    if (factor <= 1) return this.zoomAround(factor, this.centre);
    const [canvas, { x, y }] = [this.canvases[0], this.block.layouts[0]];
    const reach = this.size(canvas).map((size) => size / 2 / this.scale(canvas));
    const around = (points, [toX, toY], share) =>
      points.filter((at) => Math.abs(x[at] - toX) < reach[0] * share && Math.abs(y[at] - toY) < reach[1] * share);
    const few = (points, most) => points.filter((_, at) => at % Math.ceil(points.length / most) === 0);
    const inView = around(pointsOf(this.block), this.centre, 1);
    const chosen = inView.filter((point) => this.chosen?.[point]);
    const points = few(chosen.length ? chosen : inView, 600);
    const places = [this.centre, ...few(points, 60).map((at) => [x[at], y[at]])];
    const crowds = places.map((place) => around(points, place, 0.8 / factor));
    const crowd = crowds.reduce((best, other) => (other.length > best.length * 1.2 ? other : best));
    const members = crowd.length ? crowd : [this.nearest(0, this.centre)];
    const middle = [x, y].map((axis) => members.reduce((sum, at) => sum + axis[at], 0) / members.length);
    const core = this.nearest(0, middle);
    const isHollow = !around([core], middle, 0.3 / factor).length;
    this.setView(Math.min(this.zoom * factor, 500), isHollow ? [x[core], y[core]] : middle);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.canvases.forEach((canvas, at) => this.draw(canvas, at));
    });
  }

  draw(canvas, at) {
    const layout = this.block.layouts[at];
    const [[width, height], scale, pen] = [this.size(canvas), this.scale(canvas), canvas.getContext("2d")];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const across = (value) => width / 2 + (value - this.centre[0]) * scale;
    const down = (value) => height / 2 - (value - this.centre[1]) * scale;
    const { color: ink, backgroundColor: paper } = getComputedStyle(canvas);
    const view = { pen, layout, at, width, height, scale, across, down, paper };
    const placeOf = (point) => [across(layout.x[point]), down(layout.y[point])];

    this.drawContours(view, layout.contours, { fill: "#7f93b31c", stroke: "#7f93b350", lineWidth: 0.8 });
    this.drawContours(view, layout.weak_contours, { fill: `${WEAK_COLOUR}2a` });
    this.drawDots(view);
    this.drawContours(view, layout.weak_contours, { stroke: WEAK_COLOUR, lineWidth: 1.5 });
    const names = this.names[at].place(placeOf, [width, height], Boolean(this.drag));
    this.drawLeaders(pen, names);
    this.drawPictures(view, placeOf, names);
    if (this.drag?.layout === at && this.drag.to) {
      const { from, to } = this.drag;
      Object.assign(pen, { lineWidth: 1, strokeStyle: ink });
      pen.strokeRect(across(from[0]), down(from[1]), (to[0] - from[0]) * scale, (from[1] - to[1]) * scale);
    }
    canvas.dataset.drawn = width;
    canvas.dataset.pictures = this.shownPictures[at].length;
  }

  /** Each line is rounded off by curves through the middles of its sides. */
  drawContours({ pen, across, down }, contours = [], { fill, stroke, lineWidth }) {
    for (const lines of contours) {
      pen.beginPath();
      for (const line of lines) {
        const corner = (at) => [across(line[at % line.length]), down(line[(at + 1) % line.length])];
        const middle = (at) => corner(at).map((value, axis) => (value + corner(at + 2)[axis]) / 2);
        pen.moveTo(...middle(0));
        for (let at = 2; at <= line.length; at += 2) pen.quadraticCurveTo(...corner(at), ...middle(at));
      }
      Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth });
      if (fill) pen.fill("evenodd");
      if (stroke) pen.stroke();
    }
  }

  drawDots({ pen, layout: { x, y }, at, width, height, across, down }) {
    Object.assign(pen, { strokeStyle: "#8a94a380", lineWidth: 0.7 });
    const radius = clamp((width / 8 / Math.sqrt(x.length)) * Math.sqrt(this.zoom), 0.8, 4.5);
    const dot = (point, size) => {
      const [left, top] = [across(x[point]), down(y[point])];
      if (left < 0 || left > width || top < 0 || top > height) return;
      if (size < 1.5 && x.length > 8000) return pen.fillRect(left - size, top - size, 2 * size, 2 * size);
      pen.beginPath();
      pen.arc(left, top, size, 0, 2 * Math.PI);
      pen.fill();
      if (size > 3) pen.stroke(); // keeps a point of the ground's own colour visible
    };
    const isChosen = (point) => !this.chosen || this.chosen[point] > 0;
    const chosenRadius = this.chosenCount < 500 ? Math.max(radius, 3) : radius;
    for (const chosen of this.chosen ? [false, true] : [true]) {
      pen.globalAlpha = chosen ? 0.9 : 0.16;
      this.overlay.colours.forEach((colour, position) => {
        pen.fillStyle = colour;
        const points = this.batches[at].get(position) ?? [];
        const isRare = position > 0 && points.length < 1000;
        const size = Math.max(chosen ? chosenRadius : radius, isRare ? 1.4 : 0);
        for (const point of points) if (isChosen(point) === chosen) dot(point, size);
      });
    }
    pen.globalAlpha = 1;
  }

  /** A line from each name to its region. */
  drawLeaders(pen, names) {
    Object.assign(pen, { strokeStyle: "#6f7988", lineWidth: 1 });
    pen.beginPath();
    for (const { box, anchor } of names) {
      pen.moveTo(...anchor);
      pen.lineTo(...anchor.map((value, axis) => clamp(value, box[axis] + 4, box[axis] + box[axis + 2] - 4)));
    }
    pen.stroke();
  }

  /** Each is framed in its dot's colour, and none lies under a name. */
  drawPictures({ pen, layout, at, width, height, scale, paper }, placeOf, names) {
    this.shownPictures[at] = [];
    if (state[this.fields.dots]) return;
    const side = Math.round(clamp(width / 19, 26, 40) * Math.min(this.zoom ** 0.35, 1.9));
    const spacing = side * (this.zoom > 1.2 || this.chosen ? 1.15 : 1.3);
    Object.assign(pen, { strokeStyle: paper, lineWidth: 2 });
    for (const thumbnail of this.pictures[at].spaced(spacing / scale, this.chosen)) {
      const place = [...placeOf(thumbnail.point).map((middle) => Math.round(middle - side / 2)), side, side];
      const isCovered = names.some(({ box }) => overlap(box, place) > area(place) / 5);
      if (isCovered || !overlap(place, [0, 0, width, height])) continue;
      pen.fillStyle = this.overlay.colours[this.overlay.position(thumbnail.point, layout)];
      if (this.pictures[at].draw(pen, thumbnail, place)) this.shownPictures[at].push({ point: thumbnail.point, place });
    }
  }

  connectOverlays() {
    const [menu, field] = [role("overlay", this.root), this.fields.overlay];
    const overlays = overlaysOf(this.block, this.path);
    const column = record.columns.indexOf(columnWithId(this.block.overlay || record.orderBy));
    const offered = (wanted) => overlays.find(({ value }) => value === wanted || value === `${wanted}.0`);
    const first = (!this.block.objects && offered(`${column}`)) || overlays[0];
    const entries = overlays.map(({ heading, value, name }) => [heading, value, name]);
    fill(menu, grouped(entries)).onchange = () => choose({ [field]: menu.value });
    const recolour = () => {
      const { value = "", name, make = densityOverlay } = offered(state[field]) ?? first ?? {};
      menu.value = value;
      this.overlay = { name, ...make() };
      this.batches = this.block.layouts.map((layout) =>
        Map.groupBy(range(layout.x.length), (point) => this.overlay.position(point, layout)),
      );
      fill(role("legend", this.root), this.overlay.legend);
      this.redraw();
    };
    watch([field], recolour);
    if (this.block.objects) watchInView(this.root, ["step"], recolour);
  }

  connectToolbar() {
    const pictures = role("pictures", this.root);
    pictures.parentElement.hidden = !this.pictures[0].candidates.length;
    pictures.onchange = () => choose({ [this.fields.dots]: pictures.checked ? "" : "only" });
    watch([this.fields.dots], () => {
      pictures.checked = !state[this.fields.dots];
      this.redraw();
    });
    const tools = all("[data-tool]", this.root);
    for (const button of tools) {
      button.onclick = () => {
        this.tool = button.dataset.tool;
        this.root.classList.toggle("panning", this.tool === "pan");
        for (const other of tools) other.ariaPressed = other === button;
      };
    }
    for (const button of all("[data-zoom]", this.root)) {
      const factor = +button.dataset.zoom;
      button.onclick = () => (factor ? this.zoomBy(factor) : choose({ [this.fields.view]: "" }));
    }
  }

  connectCanvas(canvas, layout) {
    onWidth(canvas, () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = {
        layout,
        start: event,
        from: this.under(canvas, event),
        panning: this.tool === "pan" || event.shiftKey,
      };
    };
    canvas.onpointermove = (event) => (this.drag ? this.dragTo(canvas, event) : this.hover(canvas, layout, event));
    canvas.onpointerup = (event) => this.drop(canvas, event);
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onpointerleave = hideTooltip;
    canvas.onkeydown = (event) => this.press(canvas, layout, event);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && this.tool !== "pan") return;
      event.preventDefault();
      this.zoomAround(Math.exp(-clamp(event.deltaY, -50, 50) / 150), this.under(canvas, event));
    };
  }

  hover(canvas, layout, event) {
    const point = this.pointAt(canvas, layout, event);
    if (point === null) return hideTooltip();
    const { panels, caption } = pointItem(this.block, point);
    const { name, describe } = this.overlay;
    const lines = [this.block.objects && record.keys[panels[0].sample], describe && `${name}: ${describe(point)}`];
    const picture = canPicture(panels[0].sample) && pictureOf(panels[0]);
    showTooltip(event, picture, html("b", {}, caption), html("div", {}, lines.filter(Boolean).join("\n")));
  }

  dragTo(canvas, event) {
    const { start, from, panning } = this.drag;
    this.drag.moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 4;
    if (!this.drag.moved) return;
    const to = this.under(canvas, event);
    const moved = this.centre.map((value, axis) => value + from[axis] - to[axis]);
    if (panning) this.setView(this.zoom, moved);
    else this.drag.to = to;
    hideTooltip();
    this.redraw();
  }

  drop(canvas, event) {
    if (!this.drag) return;
    const { layout, from, to, moved } = this.drag;
    this.drag = null;
    if (to) {
      const corners = [Math.min, Math.max].flatMap((end) =>
        [0, 1].map((axis) => +end(from[axis], to[axis]).toPrecision(6)),
      );
      choose({ ...NO_SELECTION, pick: ["area", this.path, layout, ...corners].join(":") });
    } else if (!moved) this.selectNear(layout, this.pointAt(canvas, layout, event));
    this.redraw();
  }

  selectNear(layout, point) {
    const pick = this.block.likeness ? ["similar", this.path, point] : ["near", this.path, layout, point];
    choose({ ...NO_SELECTION, pick: point === null ? "" : pick.join(":") });
  }

  press(canvas, layout, event) {
    const move = (right, up) => () => {
      const centre = [right, up].map((by, axis) => this.centre[axis] + (40 * by) / this.scale(canvas));
      this.setView(this.zoom, centre);
    };
    const action = {
      ArrowLeft: move(-1, 0),
      ArrowRight: move(1, 0),
      ArrowUp: move(0, 1),
      ArrowDown: move(0, -1),
      "+": () => this.zoomBy(1.4),
      "=": () => this.zoomBy(1.4),
      "-": () => this.zoomBy(1 / 1.4),
      Enter: () => this.selectNear(layout, this.nearest(layout, this.centre)),
      Escape: () => this.selectNear(layout, null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  showSelection() {
    const chosen = isSelecting() ? selection() : null;
    const byObject = this.block.objects && chosen?.objects;
    const wanted = new Set(byObject || chosen?.samples);
    const ids = byObject ? this.block.objects : this.block.samples;
    this.chosen = chosen && Uint8Array.from(ids, (id) => wanted.has(id));
    this.chosenCount = chosen ? wanted.size : Infinity;
    this.redraw();
    fill(role("selected", this.root), mapPanel(this.path, this.block, chosen)).scrollTop = 0;
  }
}
