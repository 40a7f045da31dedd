// Chooses an exposure for what is in view.
import type { WebGLRenderer } from 'three';

const SIDE = 64; // of the picture that is measured
// A pixel's red is its luminance in octaves, as surface_fragment.glsl writes it. Its green is full on a surface.
const OCTAVES = 64;
const LOWEST_OCTAVE = -24;
const FULL = 255;

// The view is brightened until its bright end or its median reaches these shares of white.
const BRIGHT_PERCENTILE = 0.9;
const BRIGHT_SHARE = 0.85;
const MEDIAN_SHARE = 0.3;
const MOST_OVEREXPOSURE = 4; // of the bright end, for the median's sake

/** `draw` paints the surfaces with the shading `meter`, into a corner of the canvas. Yields 0 if all is dark. */
export function measureWhite(renderer: WebGLRenderer, draw: () => void): number {
  const gl = renderer.getContext();
  const pixels = new Uint8Array(4 * SIDE * SIDE);
  const ratio = renderer.getPixelRatio();
  renderer.setViewport(0, 0, SIDE / ratio, SIDE / ratio);
  draw();
  gl.readPixels(0, 0, SIDE, SIDE, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
  renderer.setViewport(0, 0, gl.drawingBufferWidth / ratio, gl.drawingBufferHeight / ratio);

  const levels = pixels.filter((red, i) => i % 4 === 0 && red > 0 && pixels[i + 1] === FULL).sort();
  if (levels.length === 0) return 0;
  const luminance = (share: number) =>
    2 ** ((levels[Math.floor(share * levels.length)] / FULL) * OCTAVES + LOWEST_OCTAVE);
  const bright = luminance(BRIGHT_PERCENTILE);
  return Math.max(Math.min(bright / BRIGHT_SHARE, luminance(0.5) / MEDIAN_SHARE), bright / MOST_OVEREXPOSURE);
}
