// A line in the corner of the viewport that explains the view.
import type { Editor } from '../model/editor';

/** The colours are those of the shaders. */
function keysOf({ choices, session: { light }, scene }: Editor): [string, string?][] {
  const density = Number(light.layout.density.toPrecision(3));
  switch (choices.view) {
    case 'density':
      return [
        [`${density / 2}`, '#3f7cf9'],
        [`${density}`, '#59da6f'],
        [`${2 * density} texels a metre`, '#f9593f'],
      ];
    case 'validity':
      return [
        ['valid', '#69cb76'],
        ['sampled nearby', '#f9cb30'],
        ['buried', '#f93830'],
        ['padding', '#3f7cf9'],
        ['unused', '#f327f3'],
      ];
    case 'probes':
      return scene.all('grid').length > 0
        ? [['buried probe, seen through what hides it', '#e73027']]
        : [['There are no probes. Add a probe grid.']];
    case 'atlas':
      return [['Drag to pan, and scroll to zoom. Selected objects are outlined.']];
    default:
      return choices.flies ? [['Drag to look around. Fly with W A S D, and Q E.']] : [];
  }
}

export function Legend({ editor, omittedLights }: { editor: Editor; omittedLights: number }) {
  const keys = keysOf(editor);
  if (omittedLights > 0) keys.push([`${omittedLights} distant indirect lights show only their bounce.`]);
  if (keys.length === 0) return null;
  return (
    <div class="legend floating">
      {keys.map(([text, background]) => (
        <span>
          {background && <i class="swatch" style={{ background }} />}
          {text}
        </span>
      ))}
    </div>
  );
}
