// A switch and a dimmer for each style that the scene uses.
import { Pause, Play } from 'lucide-preact';
import type { Editor } from '../model/editor';
import { STATIC_STYLE } from '../model/styles';
import { Section } from './inspector';

export function StylePanel({ editor }: { editor: Editor }) {
  const { mix, stylesInUse } = editor;
  if (stylesInUse.length < 2 && mix.level(STATIC_STYLE) === 1) return null;
  const hasLoops = stylesInUse.some((name) => mix.hasLoop(editor.session.light.styles.indexOf(name)));
  const setLevel = (name: string, level: number) => {
    mix.setLevel(name, level);
    editor.changed();
  };
  const togglePlay = () => {
    mix.isPlaying = !mix.isPlaying;
    editor.changed();
  };
  const label = mix.isPlaying ? 'Hold the styles in full' : 'Animate the styles';
  const play = (
    <button type="button" aria-label={label} title={label} onClick={togglePlay}>
      {mix.isPlaying ? <Pause /> : <Play />}
    </button>
  );
  return (
    <div class="styles">
      <Section title="Styles" action={hasLoops && play}>
        {stylesInUse.map((name) => (
          <div class="row" key={name}>
            <label class="label" title={name}>
              <input
                type="checkbox"
                aria-label={`Switch ${name}`}
                checked={mix.level(name) > 0}
                onChange={() => setLevel(name, Number(mix.level(name) === 0))}
              />
              <span class="name">{name}</span>
            </label>
            <input
              type="range"
              aria-label={`Dim ${name}`}
              min={0}
              max={1}
              step={0.01}
              value={mix.level(name)}
              onInput={({ currentTarget }) => setLevel(name, currentTarget.valueAsNumber)}
            />
          </div>
        ))}
      </Section>
    </div>
  );
}
