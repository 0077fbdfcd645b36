install_data('gputraced.service', 'gputraced.socket', install_dir: 'lib' / 'systemd' / 'system')
install_data('gputrace.sysusers', rename: 'gputrace.conf', install_dir: 'lib' / 'sysusers.d')
# Not into /etc, where an upgrade would overwrite the administrator's copy.
install_data('gputraced.conf', install_dir: get_option('datadir') / 'gputrace')
