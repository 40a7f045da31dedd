import javascript from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config({
  files: ['**/*.ts', '**/*.tsx'],
  extends: [javascript.configs.recommended, typescript.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    eqeqeq: 'error',
    'max-lines-per-function': ['error', 60],
    // Names from a scene must stay text.
    'no-restricted-syntax': ['error', ':matches(Identifier, JSXIdentifier)[name=/(Inner|inner|outer|Adjacent)HTML$/]'],
  },
});
