import javascript from '@eslint/js';
import globals from 'globals';

export default [
  javascript.configs.recommended,
  { languageOptions: { globals: globals.browser }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
];
