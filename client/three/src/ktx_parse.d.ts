// three.js ships this module without types.
declare module 'three/addons/libs/ktx-parse.module.js' {
  export const VK_FORMAT_BC6H_UFLOAT_BLOCK: number;
  export function read(file: Uint8Array): {
    vkFormat: number;
    pixelWidth: number;
    pixelHeight: number;
    levels: { levelData: Uint8Array }[];
  };
}
