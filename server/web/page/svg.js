// A plot as an SVG file that is sharp at any size.
const SVG = "http://www.w3.org/2000/svg";

/** @param {string} address of a picture */
async function pixelsOf(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const { width, height } = image;
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext("2d")
  );
  canvas.drawImage(image, 0, 0);
  return canvas.getImageData(0, 0, width, height);
}

/** Runs of one colour in a row, over as many rows as are alike. @param {ImageData} pixels */
function patchesOf({ data, width, height }) {
  const colours = new Uint32Array(data.buffer);
  const rowAt = (/** @type {number} */ y) => colours.subarray(y * width, (y + 1) * width);
  const patches = [];
  for (let top = 0, bottom = 1; top < height; top = bottom++) {
    const row = rowAt(top);
    while (bottom < height && rowAt(bottom).every((colour, x) => colour === row[x])) bottom++;
    for (let left = 0, right = 1; left < width; left = right++) {
      while (right < width && row[right] === row[left]) right++;
      const [red, green, blue, opacity] = data.subarray(4 * (top * width + left));
      if (opacity) patches.push({ left, right, top, bottom, fill: `rgb(${red},${green},${blue})` });
    }
  }
  return patches;
}

/** Plotly draws a map as a bitmap, which converters to PDF blur. @param {SVGImageElement} image */
async function replaceByRectangles(image) {
  const pixels = await pixelsOf(image.href.baseVal);
  const [x, y, width, height] = ["x", "y", "width", "height"].map((name) =>
    Number(image.getAttribute(name)),
  );
  const across = (/** @type {number} */ at) => x + (at * width) / pixels.width;
  const down = (/** @type {number} */ at) => y + (at * height) / pixels.height;
  const OVERLAP = 0.5; // under the next patch, so that no seam shows
  const group = image.ownerDocument.createElementNS(SVG, "g");
  for (const { left, right, top, bottom, fill } of patchesOf(pixels)) {
    const box = {
      x: across(left),
      y: down(top),
      width: across(right) - across(left) + OVERLAP,
      height: down(bottom) - down(top) + OVERLAP,
    };
    const rectangle = group.appendChild(image.ownerDocument.createElementNS(SVG, "rect"));
    for (const [name, value] of Object.entries(box)) rectangle.setAttribute(name, value.toFixed(2));
    rectangle.setAttribute("fill", fill);
  }
  image.replaceWith(group);
}

/** @param {HTMLElement} node a plot */
export async function svgOf(node) {
  const options = { format: "svg", width: null, height: null, imageDataOnly: true };
  const text = await Plotly.toImage(node, options);
  const picture = new DOMParser().parseFromString(text, "image/svg+xml");
  await Promise.all([...picture.querySelectorAll("image")].map(replaceByRectangles));
  return new XMLSerializer().serializeToString(picture);
}
