// Says why a light or a sky shows nothing, when the cause is the exposure.
import { LAMP_DISTANCE, luxOf } from '../model/brightness';
import type { Editor } from '../model/editor';
import type { Item } from '../model/items';

const FAINT_SHARE = 0.05; // of white
const BRIGHTENED_SHARE = 0.5;
const LUX = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

export function ExposureHint({ editor, item }: { editor: Editor; item: Item }) {
  if (item.kind !== 'light' && item.kind !== 'environment') return null;
  const lux = luxOf(editor.scene, item);
  const white = editor.shownWhite;
  if (lux === 0 || lux >= FAINT_SHARE * white) return null;
  const isLamp = item.kind === 'light' && item.values.type !== 'sun';
  const intensity = Number(((item.values.intensity * BRIGHTENED_SHARE * white) / lux).toPrecision(2));
  return (
    <section class="hint" role="status">
      <p>
        <strong>Too dim to see at this exposure</strong>
        It gives about {LUX.format(lux)} lux{isLamp && ` at ${LAMP_DISTANCE} m`}, and white is {LUX.format(white)} lux.
      </p>
      <div class="buttons">
        <button
          type="button"
          class="button"
          aria-label="Expose for it"
          title="Changes only this page's view"
          onClick={() => editor.choose({ white: lux / BRIGHTENED_SHARE, exposure: 0 })}
        >
          Expose for it
        </button>
        <button
          type="button"
          class="button"
          aria-label="Brighten it"
          title={`Sets its intensity to ${intensity}`}
          onClick={() => editor.set(item, { intensity })}
        >
          Brighten it
        </button>
      </div>
    </section>
  );
}
