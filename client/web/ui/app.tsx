// The layout of the page.
import { ChevronDown, Plus } from 'lucide-preact';
import { useCallback } from 'preact/hooks';
import type { Addition } from '../model/additions';
import type { Editor } from '../model/editor';
import type { Viewport } from '../render/viewport';
import { Buttons, type Commands } from './commands';
import { Dialogs } from './dialogs';
import { Inspector } from './inspector';
import { ADDITIONS } from './kinds';
import { Legend } from './legend';
import { Notices, StateBanner } from './messages';
import { Outliner } from './outliner';
import { StatusBar } from './status_bar';
import { StylePanel } from './style_panel';

const MOST_STOPS = 6;

interface Props {
  editor: Editor;
  viewport: Viewport;
  commands: Commands;
}

function AddMenu({ editor, viewport }: Props) {
  return (
    <div class="buttons">
      <button type="button" popovertarget="additions" aria-label="Add" disabled={!editor.session.replica.isLoaded}>
        <Plus />
        Add
        <ChevronDown />
      </button>
      <div id="additions" popover="auto">
        {Object.entries(ADDITIONS).map(([what, { label, icon: Icon }]) => (
          <button
            type="button"
            aria-label={`Add ${label}`}
            popovertarget="additions"
            onClick={() => editor.add(what as Addition, viewport.findSpot())}
          >
            <Icon />
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}

function Toolbar(props: Props) {
  const { editor, commands } = props;
  const { scene, from_file: isFromFile } = editor.session.description;
  return (
    <header>
      <h1>
        <i class="logo" />
        Lumel
        <span class="name" title={scene}>
          {scene}
        </span>
      </h1>
      <AddMenu {...props} />
      {[commands.tools, commands.handles, commands.selection, commands.history].map((group) => (
        <Buttons of={group} />
      ))}
      <span class="spacer" />
      {isFromFile && editor.hasNewEdits && (
        <small title="lumel view keeps them, but your file does not have them">Edits not exported</small>
      )}
      <Buttons of={commands.help} />
      <div class="export">
        <Buttons of={commands.export} labelled />
      </div>
    </header>
  );
}

function Stage({ editor, viewport, commands }: Props) {
  const { exposure } = editor.choices;
  const { replica, link } = editor.session;
  const isLoading = !replica.isLoaded && (link === 'live' || link === 'connecting');
  const mount = useCallback((holder: HTMLElement | null) => holder?.append(viewport.canvas), [viewport]);
  return (
    <main>
      <div class="canvas" ref={mount} />
      <div class="overhead">
        <div class="view-bar">
          <div class="floating">
            <Buttons of={commands.views} labelled />
          </div>
          <div class="floating">
            <Buttons of={commands.camera} />
            <input
              type="range"
              aria-label="Exposure"
              min={-MOST_STOPS}
              max={MOST_STOPS}
              step={0.1}
              value={exposure}
              title={`Exposure: white is ${Number(editor.shownWhite.toPrecision(3))} lux`}
              onInput={({ currentTarget }) => editor.choose({ exposure: currentTarget.valueAsNumber })}
              onPointerUp={({ currentTarget }) => currentTarget.blur()}
            />
          </div>
        </div>
        <StateBanner editor={editor} />
      </div>
      {isLoading && (
        <div class="loading" role="status">
          Loading the scene…
        </div>
      )}
      <div class="underfoot">
        <Notices editor={editor} />
        <Legend editor={editor} omittedLights={viewport.omittedLights} />
      </div>
    </main>
  );
}

export function App(props: Props) {
  return (
    <div class="app">
      <Toolbar {...props} />
      <Outliner {...props} />
      <Stage {...props} />
      <aside>
        <Inspector {...props} />
        <StylePanel {...props} />
      </aside>
      <StatusBar {...props} />
      <Dialogs {...props} />
    </div>
  );
}
