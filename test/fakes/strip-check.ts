/** The router's weekly check for stripped updates, which fakes keep apart from the client's requests. */
export const isStripCheck = ({ raw }) => raw.length < 1000 && raw.includes("jev-router-check");
