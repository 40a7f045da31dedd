// The fields that the inspector shows, and how. Their defaults, bounds and choices come from the schema.
import { peakOf } from '../model/beams';
import type { Item, Values } from '../model/items';

export interface FormField {
  name: string;
  label: string;
  /** Left out, the schema decides. */
  input?: 'color' | 'radiance' | 'angle' | 'style' | 'image' | 'profile';
  unit?: string;
  step?: number;
  placeholder?: string;
  hint?: string;
  /** Where a drag begins while the field is blank. */
  start?: number;
}

export interface Form {
  title: string;
  fields: FormField[];
}

const INTENSITY_UNITS = { sun: 'lux', point: 'cd', spot: 'cd', ies: '×', projector: 'cd', area: 'nits' };
const STYLE: FormField = {
  name: 'style',
  label: 'Style',
  input: 'style',
  hint: 'flicker, pulse, strobe, or any name for a switch',
};

export const MATERIAL_FORM: Form = {
  title: 'Surface',
  fields: [
    { name: 'albedo', label: 'Albedo', input: 'color' },
    { name: 'emission', label: 'Emission', input: 'radiance' },
    { ...STYLE, label: 'Glow style' },
    { name: 'transmission', label: 'Transmission', step: 0.005, hint: 'The share of light that passes through' },
    { name: 'translucency', label: 'Translucency', step: 0.005, hint: 'The share that scatters out of the other side' },
    { name: 'double_sided', label: 'Double-sided' },
    { name: 'lightmapped', label: 'Has texels', hint: 'Otherwise the probes light the faces with this material' },
    { name: 'density_scale', label: 'Texel density', unit: '×', hint: "Multiplies each object's density" },
  ],
};

const LIGHT_FIELDS: FormField[] = [
  { name: 'type', label: 'Type' },
  { name: 'mode', label: 'Mode', hint: 'indirect: only the bounce is baked, and the direct light is drawn live' },
  { name: 'color', label: 'Colour', input: 'color' },
  { name: 'intensity', label: 'Intensity' },
  { name: 'indirect', label: 'Bounce', unit: '×', step: 0.01 },
  STYLE,
  { name: 'shadows', label: 'Shadows' },
];

const BEAM_FIELDS: FormField[] = [
  { name: 'profile', label: 'Profile', input: 'profile', hint: 'An IES LM-63 file. Without one, this is a spot light' },
  { name: 'peak', label: 'Peak', unit: 'cd', placeholder: 'as measured' },
  { name: 'shape', label: 'Shape' },
  { name: 'size', label: 'Size', unit: 'm', step: 0.01 },
  { name: 'inner', label: 'Inner angle', input: 'angle' },
  { name: 'outer', label: 'Outer angle', input: 'angle' },
  { name: 'angle', label: 'Half angle', input: 'angle' },
  { name: 'penumbra', label: 'Edge', step: 0.005, hint: '0 is the softest, and 1 the hardest' },
  { name: 'radius', label: 'Radius', unit: 'm', step: 0.002 },
  { name: 'range', label: 'Range', unit: 'm', step: 0.05, hint: '0: unlimited' },
  { name: 'map', label: 'Map', input: 'image', hint: 'An image that multiplies the beam' },
  { name: 'aspect', label: 'Aspect', step: 0.01, hint: "Width over height. 0: the map's, or 1" },
];

function lightForms({ type, shape, profile }: Values['light']): Form[] {
  const hidden = [...(shape ? [shape === 'disc' ? 'size' : 'radius'] : []), ...(profile ? ['inner'] : ['peak'])];
  const own: Record<string, Partial<FormField>> = {
    intensity: { unit: profile || type !== 'ies' ? INTENSITY_UNITS[type] : 'cd' },
    angle: type === 'sun' ? { label: 'Diameter' } : {},
    peak: { start: profile && peakOf(profile) },
  };
  const suited = (fields: FormField[]) =>
    fields.filter(({ name }) => !hidden.includes(name)).map((field) => ({ ...field, ...own[field.name] }));
  return [
    { title: 'Light', fields: suited(LIGHT_FIELDS) },
    { title: 'Beam', fields: suited(BEAM_FIELDS) },
  ];
}

const FORMS: Partial<Record<Item['kind'], Form[]>> = {
  material: [MATERIAL_FORM],
  object: [
    {
      title: 'Light map',
      fields: [
        { name: 'lightmapped', label: 'Lightmapped', hint: 'Otherwise the probes light it' },
        { name: 'density_scale', label: 'Density', unit: '×' },
        { name: 'casts', label: 'Casts shadows' },
      ],
    },
  ],
  grid: [
    {
      title: 'Probes',
      fields: [
        { name: 'counts', label: 'Counts', step: 0.05 },
        { name: 'placement', label: 'Placement' },
        { name: 'adaptive', label: 'Adaptive', hint: 'Traces fewer probes in the open, and none in solids' },
        { name: 'intensity', label: 'Intensity', unit: '×' },
        { name: 'falloff', label: 'Falloff', unit: 'm', step: 0.01, hint: 'The fade outside the box. 0: none' },
        { name: 'priority', label: 'Priority', step: 0.05 },
        { name: 'sample_count', label: 'Directions' },
      ],
    },
  ],
  environment: [
    {
      title: 'Sky',
      fields: [
        { name: 'color', label: 'Colour', input: 'radiance' },
        { name: 'image', label: 'Image', input: 'image', hint: 'An equirectangular image, in place of the colour' },
        { name: 'intensity', label: 'Intensity', unit: '×' },
        { name: 'rotation', label: 'Rotation', input: 'angle' },
      ],
    },
  ],
  settings: [
    {
      title: 'Atlas',
      fields: [
        { name: 'density', label: 'Density', unit: '/m', placeholder: 'chosen', hint: 'Texels per metre' },
        { name: 'page', label: 'Page side', unit: 'px' },
        { name: 'padding', label: 'Padding', unit: 'px', step: 0.05 },
        { name: 'max_pages', label: 'Most pages', placeholder: 'no limit', step: 0.05 },
        { name: 'unwrap', label: 'Unwrap' },
      ],
    },
    {
      title: 'Light',
      fields: [
        { name: 'quality', label: 'Stop at' },
        { name: 'noise', label: 'Noise', placeholder: 'chosen', start: 0.02 },
        { name: 'bounces', label: 'Bounces', step: 0.1 },
        { name: 'albedo_boost', label: 'Albedo boost', unit: '×' },
        { name: 'denoise', label: 'Denoise' },
        { name: 'indirect_only', label: 'Indirect only', hint: 'Draw every light live, and bake only its bounce' },
        { name: 'device_share', label: 'Device share', step: 0.005, hint: 'Lower it if the GPU also draws this page' },
      ],
    },
  ],
};

/** What the inspector calls each field. */
export const LABELS = new Map(
  [
    ...Object.values(FORMS).flatMap((forms) => forms.flatMap(({ fields }) => fields)),
    ...LIGHT_FIELDS,
    ...BEAM_FIELDS,
  ].map(({ name, label }) => [name, label]),
);

/** For each field that does nothing to the item as it is, the reason; for the others, nothing or false. */
export function idleReasons({ kind, values }: Item): Record<string, string | false> {
  switch (kind) {
    case 'material':
      return {
        style: !values.style && Math.max(...values.emission) === 0 && 'The material has no emission',
        density_scale: !values.lightmapped && 'The material is not lightmapped',
      };
    case 'object':
      return { density_scale: !values.lightmapped && 'The object is not lightmapped' };
    case 'light':
      return {
        aspect: values.type !== 'projector' && !values.map && 'It shapes the map, and there is none',
        outer: !!values.profile && !values.map && 'The profile shapes the beam, and there is no map to frame',
        radius: values.type !== 'area' && !values.shadows && 'It only softens shadows, which are off',
        angle: values.type === 'sun' && !values.shadows && 'It only softens shadows, which are off',
      };
    case 'environment':
      return {
        color: !!values.image && 'The image takes its place',
        rotation: !values.image && 'It turns the image, and there is none',
      };
    case 'settings':
      return {
        noise:
          values.quality === 'preview'
            ? 'The bake stops at the preview'
            : !!values.samples && 'The bake stops after a set number of samples',
        albedo_boost: values.bounces === 0 && 'There are no bounces',
      };
    default:
      return {};
  }
}

/** A field that the item lacks is left for the caller to skip. */
export function formsOf(item: Item): Form[] {
  return item.kind === 'light' ? lightForms(item.values) : (FORMS[item.kind] ?? []);
}
