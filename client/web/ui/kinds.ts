// What each sort of item is called, and its icon.
import {
  Box,
  CloudSun,
  Grid3x3,
  Lamp,
  LampCeiling,
  Lightbulb,
  type LucideIcon,
  Palette,
  Projector,
  RectangleHorizontal,
  SlidersHorizontal,
  Sun,
} from 'lucide-preact';
import type { Addition } from '../model/additions';
import type { Item } from '../model/items';

interface Sort {
  label: string;
  icon: LucideIcon;
}

export const ADDITIONS: Record<Addition, Sort> = {
  sun: { label: 'Sun', icon: Sun },
  point: { label: 'Point light', icon: Lightbulb },
  spot: { label: 'Spot light', icon: LampCeiling },
  ies: { label: 'IES light', icon: Lamp },
  projector: { label: 'Projector', icon: Projector },
  area: { label: 'Area light', icon: RectangleHorizontal },
  grid: { label: 'Probe grid', icon: Grid3x3 },
  box: { label: 'Box', icon: Box },
};

export function sortOf(item: Item): Sort {
  switch (item.kind) {
    case 'light':
      return ADDITIONS[item.values.type];
    case 'grid':
      return ADDITIONS.grid;
    case 'material':
      return { label: 'Material', icon: Palette };
    case 'environment':
      return { label: 'Sky', icon: CloudSun };
    case 'settings':
      return { label: 'Bake settings', icon: SlidersHorizontal };
    default:
      return { label: 'Object', icon: Box };
  }
}
