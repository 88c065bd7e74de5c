// The map, on a canvas: at 50,000 points Vega takes too long to recolour and zoom it.

const STRIP_PICTURES = 8;

class SampleMap {
  constructor(root) {
    this.root = root;
    this.path = root.dataset.map;
    this.block = blockAt(this.path);
    this.canvases = all("canvas", root);
    this.extents = ["x", "y"].map((axis) => extent(this.block.layouts.flatMap((layout) => layout[axis])));
    this.tool = "select";
    this.fit();
    this.connectToolbar();
    this.canvases.forEach((canvas, at) => this.connectCanvas(canvas, at));
    watchInView(root, SELECTING, () => this.showSelection());
  }

  fit() {
    this.zoom = 1;
    this.centre = this.extents.map(([low, high]) => (low + high) / 2);
  }

  /** Pixels per unit of the layout, the same both ways. */
  scale(canvas) {
    const fitting = (size, [low, high]) => (size - 36) / (high - low || 1);
    const [width, height] = this.size(canvas);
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

  zoomBy(factor, anchor = this.centre) {
    const zoom = clamp(this.zoom * factor, 0.5, 500);
    this.centre = this.centre.map((value, axis) => anchor[axis] + ((value - anchor[axis]) * this.zoom) / zoom);
    this.zoom = zoom;
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.canvases.forEach((canvas, at) => this.draw(canvas, at));
    });
  }

  draw(canvas, at) {
    const { x, y } = this.block.layouts[at];
    const [[width, height], scale, pen] = [this.size(canvas), this.scale(canvas), canvas.getContext("2d")];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { strokeStyle: "#8a94a380", lineWidth: 0.7 });
    const across = (value) => width / 2 + (value - this.centre[0]) * scale;
    const down = (value) => height / 2 - (value - this.centre[1]) * scale;
    const radius = clamp((width / 9 / Math.sqrt(x.length)) * Math.sqrt(this.zoom), 0.8, 4.5);
    const dot = (point, size) => {
      const [left, top] = [across(x[point]), down(y[point])];
      if (left < 0 || left > width || top < 0 || top > height) return;
      if (size < 1.5) return pen.fillRect(left - size, top - size, 2 * size, 2 * size);
      pen.beginPath();
      pen.arc(left, top, size, 0, 2 * Math.PI);
      pen.fill();
      if (size > 3) pen.stroke(); // keeps a point of the ground's own colour visible
    };
    const isChosen = (point) => !this.chosen || this.chosen.mask[this.block.samples[point]] > 0;
    const chosenRadius = this.chosen?.samples.length < 500 ? Math.max(radius, 3) : radius;
    for (const chosen of this.chosen ? [false, true] : [true]) {
      pen.globalAlpha = chosen ? 0.88 : 0.16;
      this.overlay.colours.forEach((colour, position) => {
        pen.fillStyle = colour;
        const points = this.batches[at].get(position) ?? [];
        const isRare = position > 0 && points.length < 1000;
        const size = Math.max(chosen ? chosenRadius : radius, isRare ? 1.4 : 0);
        for (const point of points) if (isChosen(point) === chosen) dot(point, size);
      });
    }
    if (this.drag?.layout === at && this.drag.to) {
      const { from, to } = this.drag;
      Object.assign(pen, { globalAlpha: 1, lineWidth: 1, strokeStyle: getComputedStyle(canvas).color });
      pen.strokeRect(across(from[0]), down(from[1]), (to[0] - from[0]) * scale, (from[1] - to[1]) * scale);
    }
    canvas.dataset.drawn = width;
  }

  connectToolbar() {
    const menu = role("overlay", this.root);
    const entries = overlayEntries(this.block);
    const first = `${record.columns.indexOf(columnWithId(this.block.overlay || record.orderBy))}`;
    const offered = (wanted) => entries.find(([, value]) => value === wanted || value === `${wanted}.0`);
    fill(menu, grouped(entries)).onchange = () => choose({ overlay: menu.value });
    watch(["overlay"], () => {
      menu.value = (offered(state.overlay) ?? offered(first) ?? entries[0])?.[1];
      this.overlay = overlayOf(this.block, menu.value);
      this.batches = this.block.layouts.map((layout) =>
        Map.groupBy(range(layout.x.length), (point) => this.overlay.position(point, layout)),
      );
      fill(role("legend", this.root), this.overlay.legend);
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
      button.onclick = () => {
        if (!+button.dataset.zoom) this.fit();
        this.zoomBy(+button.dataset.zoom || 1);
      };
    }
  }

  connectCanvas(canvas, layout) {
    onWidth(canvas, () => this.redraw());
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
    canvas.onpointerup = () => this.drop(canvas);
    canvas.onpointercancel = () => (this.drag = null);
    canvas.onpointerleave = hideTooltip;
    canvas.onkeydown = (event) => this.press(canvas, layout, event);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && this.tool !== "pan") return;
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -50, 50) / 150), this.under(canvas, event));
    };
  }

  hover(canvas, layout, event) {
    const point = this.nearest(layout, this.under(canvas, event), 12 / this.scale(canvas));
    if (point === null) return hideTooltip();
    const sample = this.block.samples[point];
    const picture = canPicture(sample) && pictureOf({ sample, focus: this.block.regions?.[point] });
    showTooltip(event, picture, html("b", {}, record.keys[sample]), html("div", {}, this.overlay.describe?.(sample)));
  }

  dragTo(canvas, event) {
    const { start, from, panning } = this.drag;
    this.drag.moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 4;
    if (!this.drag.moved) return;
    const to = this.under(canvas, event);
    if (panning) this.centre = this.centre.map((value, axis) => value + from[axis] - to[axis]);
    else this.drag.to = to;
    hideTooltip();
    this.redraw();
  }

  drop(canvas) {
    if (!this.drag) return;
    const { layout, from, to, moved } = this.drag;
    this.drag = null;
    if (to) {
      const corners = [Math.min, Math.max].flatMap((end) =>
        [0, 1].map((axis) => +end(from[axis], to[axis]).toPrecision(6)),
      );
      choose({ ...NO_SELECTION, pick: ["area", this.path, layout, ...corners].join(":") });
    } else if (!moved) this.selectNear(layout, this.nearest(layout, from, 12 / this.scale(canvas)));
    this.redraw();
  }

  selectNear(layout, point) {
    choose({ ...NO_SELECTION, pick: point === null ? "" : ["near", this.path, layout, point].join(":") });
  }

  press(canvas, layout, event) {
    const move = (right, up) => () => {
      this.centre = [right, up].map((by, axis) => this.centre[axis] + (40 * by) / this.scale(canvas));
      this.redraw();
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
    this.chosen = isSelecting() ? selection() : null;
    this.redraw();
    if (!this.chosen) return fill(role("selected", this.root));
    const actions = html(
      "div",
      { class: "toolbar" },
      html("b", {}, `${counted(this.chosen.samples.length, record.noun)} selected`),
      html("button", { onclick: () => showSamples() }, "Open in the explorer"),
      html("button", { onclick: () => choose(NO_SELECTION) }, "Clear"),
    );
    fill(
      role("selected", this.root),
      actions,
      html("div", { class: "strip" }, itemGrid(selectedItems(), 0, STRIP_PICTURES)),
    );
  }
}
