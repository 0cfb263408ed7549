asconlink_kit: "{{ role_path }}/../../../../dist/kit.tar.gz"
asconlink_init_options: []
asconlink_enroll_options: []
asconlink_health_url: http://127.0.0.1:9883/healthz
asconlink_name: "{{ inventory_hostname_short }}"
asconlink_settings: ""
asconlink_i2c: false
asconlink_uart: false
asconlink_expect_readings: true
asconlink_patience: 120

ansible_python_interpreter: /usr/bin/python3
# Faster, and a bundle passes through no temporary file on its way.
ansible_pipelining: true
