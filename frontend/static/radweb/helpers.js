export const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The bytes in a list of {file, path}. */
export const sizeOf = (files) => files.reduce((sum, { file }) => sum + file.size, 0);
